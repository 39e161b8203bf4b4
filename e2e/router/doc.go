// Package router tests the built daemon on a router made of network
// namespaces, with dig, curl and Chromium. The tests need root on Linux.
package router

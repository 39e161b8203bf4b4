// Package e2e tests the built daemon from outside, as its users meet it:
// through DNS, the proxy, a browser and the command line.
package e2e

// Package routerbench times downloads and page loads through an intercepting
// router, beside the same router forwarding them.
package routerbench

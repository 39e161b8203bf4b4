//go:build !linux

package listen

import (
	"net/netip"
	"syscall"
)

func bindEvenIfDown(_, _ string, _ syscall.RawConn) error { return nil }

// HolderOf finds nothing here.
func HolderOf(string, netip.AddrPort) (holder Process, held bool) { return holder, false }

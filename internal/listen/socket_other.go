//go:build !linux

package listen

import (
	"net/netip"
	"syscall"
)

func bindEvenIfDown(_, _ string, _ syscall.RawConn) error { return nil }

func holder(string, netip.AddrPort) process { return process{} }

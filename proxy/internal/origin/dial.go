// Package origin owns the proxy's side towards web servers: dialling addresses
// that were judged, keeping connections for reuse, and exchanging requests on
// them. It never resolves a name, so it cannot reach what was not judged.
package origin

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"time"
)

const (
	// dialTimeout outlasts four lost SYNs.
	dialTimeout = 20 * time.Second
	// headStart is RFC 8305's delay between attempts.
	headStart   = 250 * time.Millisecond
	maxAttempts = 8
)

// Connector opens one TCP connection.
type Connector func(context.Context, netip.AddrPort) (*net.TCPConn, error)

// Connect is the Connector for the real network. It leaves TCP keep-alive to its caller.
func Connect(ctx context.Context, address netip.AddrPort) (*net.TCPConn, error) {
	dialer := net.Dialer{Timeout: dialTimeout, KeepAlive: -1}
	// DialTCP would bind first, which is slower and gives each port only one use.
	conn, err := dialer.DialContext(ctx, "tcp", address.String())
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

type attempt struct {
	conn *net.TCPConn
	addr netip.Addr
	err  error
}

// Race returns a connection to whichever of addrs answers first, and that
// address. Earlier addresses get a head start. addrs is not empty.
func (connect Connector) Race(ctx context.Context, addrs []netip.Addr, port uint16) (*net.TCPConn, netip.Addr, error) {
	try := func(ctx context.Context, addr netip.Addr) attempt {
		conn, err := connect(ctx, netip.AddrPortFrom(addr, port))
		return attempt{conn, addr, err}
	}
	var result attempt
	if len(addrs) == 1 {
		result = try(ctx, addrs[0])
	} else {
		result = race(ctx, alternate(addrs), try)
	}
	return result.conn, result.addr, result.err
}

func race(ctx context.Context, waiting []netip.Addr, try func(context.Context, netip.Addr) attempt) (failure attempt) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results, decided := make(chan attempt), make(chan struct{})
	defer close(decided)
	run := func(addr netip.Addr) {
		result := try(ctx, addr)
		select {
		case results <- result:
		case <-decided:
			if result.err == nil {
				_ = result.conn.Close() // it lost, and carried nothing
			}
		}
	}
	for running := 0; running+len(waiting) > 0; {
		var startNext <-chan time.Time
		if len(waiting) > 0 {
			go run(waiting[0])
			waiting, running, startNext = waiting[1:], running+1, time.After(headStart)
		}
		select {
		case <-startNext:
		case result := <-results:
			if result.err == nil {
				return result
			}
			if running--; failure.err == nil {
				failure = result
			}
		}
	}
	return failure
}

// alternate orders addresses so that the families take turns, since one of
// them is often broken as a whole.
func alternate(addrs []netip.Addr) []netip.Addr {
	rest, ordered := slices.Clone(addrs), make([]netip.Addr, 0, maxAttempts)
	for wantIPv4 := addrs[0].Is4(); len(rest) > 0 && len(ordered) < maxAttempts; wantIPv4 = !wantIPv4 {
		next := max(slices.IndexFunc(rest, func(addr netip.Addr) bool { return addr.Is4() == wantIPv4 }), 0)
		ordered, rest = append(ordered, rest[next]), slices.Delete(rest, next, next+1)
	}
	return ordered
}

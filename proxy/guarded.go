package proxy

import (
	"context"
	"fmt"
	"net"
	"slices"

	"phishguard/internal/config"
	"phishguard/internal/lan"
	"phishguard/internal/weburl"
	"phishguard/proxy/internal/origin"
)

// GuardedDialer returns a DialContext that reaches only what a client of the
// proxy could. It needs no running Server.
func GuardedDialer(cfg *config.Config, view *lan.View, resolver Resolver) func(context.Context, string, string) (net.Conn, error) {
	s := &Server{options: Options{LAN: view, Resolver: resolver}}
	s.settings.Store(newSettings(cfg))
	s.network.connect = origin.Connect
	return s.DialGuarded
}

// DialGuarded is a DialContext for addresses that a stranger chose. It reaches
// only what a client of the proxy could.
func (s *Server) DialGuarded(ctx context.Context, _, address string) (net.Conn, error) {
	host, port, err := weburl.ParseAuthority(address, 0)
	if err != nil {
		return nil, err
	}
	if slices.Contains(otherProtocolPorts, port) {
		return nil, fmt.Errorf("port %d belongs to another protocol", port)
	}
	_, addrs, err := s.resolve(ctx, host)
	if err == nil {
		addrs, err = s.guard(addrs, port, explicit)
	}
	if err != nil {
		return nil, err
	}
	conn, _, err := s.network.connect.Race(ctx, addrs, port)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

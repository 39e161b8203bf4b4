package proxy

import (
	"context"
	"crypto/tls"
	_ "embed"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"phishguard/internal/domain"
	"phishguard/internal/weburl"
	"phishguard/policy"
	"phishguard/proxy/internal/origin"
	"phishguard/proxy/internal/relay"
	"phishguard/proxy/internal/sniff"
)

//go:embed pinned.txt
var pinnedFile string

// pinned holds the services whose apps accept no certificate but their own.
var pinned = func() map[domain.Name]bool {
	set := map[domain.Name]bool{}
	for line := range strings.Lines(pinnedFile) {
		names, _, _ := strings.Cut(line, "#")
		for name := range strings.FieldsSeq(names) {
			set[domain.Name(name)] = true
		}
	}
	return set
}()

func isPinned(name domain.Name) bool {
	for suffix := range name.Suffixes() {
		if pinned[suffix] {
			return true
		}
	}
	return false
}

// inspects reports whether p has the gateway look inside HTTPS to host. p may be nil.
func (s *Server) inspects(p *policy.Policy, host weburl.Host) bool {
	if p == nil || !p.InspectHTTPS || s.inspector.authority.Load() == nil {
		return false
	}
	return p.JudgesURLsOn(host) || p.InspectionHelps(host) && !p.ExemptsFromInspection(host.Name) && !isPinned(host.Name)
}

// canShowPages reports whether p's devices accept a page from the gateway inside HTTPS.
func (s *Server) canShowPages(p *policy.Policy) bool {
	return (p.TrustsCA || p.InspectHTTPS) && s.inspector.authority.Load() != nil
}

// terminate answers a ClientHello as host, and hands what is inside to the HTTP server.
func (s *Server) terminate(t *stream, hello []byte, host weburl.Host) {
	conn := t.conn
	conn.unread, conn.secure = append(hello, conn.unread...), true
	ctx, cancel := context.WithTimeout(conn.lifetime, sniff.Timeout)
	defer cancel()
	secured, err := s.inspector.handshake(ctx, conn, host)
	switch {
	case err != nil:
		if errors.Is(t.route.err, errStopped) {
			s.record(&t.route) // no request will come to be recorded
		}
		_ = conn.Close()
	case secured.ConnectionState().NegotiatedProtocol == "h2":
		s.handoff.serve(secured)
	case secured.ConnectionState().NegotiatedProtocol == "":
		s.serveUndeclared(t, secured, host)
	default:
		s.handoff.serveHTTP1(secured, conn)
	}
}

// serveUndeclared serves a client that named no protocol in its handshake.
// Most such clients speak HTTP, and the others are relayed.
func (s *Server) serveUndeclared(t *stream, secured *tls.Conn, host weburl.Host) {
	start, _ := readSome(secured, time.Now().Add(sniff.Timeout))
	opening, err := sniff.Read(secured, start)
	switch {
	case err != nil || len(start) == 0:
		_ = t.conn.Close()
	case opening.Protocol == sniff.HTTP:
		s.handoff.serveHTTP1(&replay{secured, opening.Bytes}, t.conn)
	case t.route.err != nil:
		s.refuse(t, sniff.Other)
	default:
		s.record(&t.route)
		if err := s.relayInside(t, &replay{secured, opening.Bytes}, host); err != nil {
			s.count(err)
			t.conn.abort()
		}
		_ = t.conn.Close()
	}
}

// relayInside joins a terminated connection to a verified one to its origin.
func (s *Server) relayInside(t *stream, client halfCloser, host weburl.Host) error {
	conn := t.conn
	socket, err := s.dial(&t.route)
	if err != nil {
		return err
	}
	s.join(t, socket)
	server, err := s.origins.Secure(conn.lifetime, socket, origin.Target{Host: host})
	if err != nil {
		return err
	}
	carry := func(sink halfCloser, source io.Reader) {
		if _, err := relay.Body(sink, source, func() {}); err != nil || sink.CloseWrite() != nil {
			conn.abort()
		}
	}
	var upward sync.WaitGroup
	upward.Go(func() { carry(server, client) })
	carry(client, server)
	upward.Wait()
	return nil
}

// replay is a connection whose first bytes were read already.
type replay struct {
	halfCloser
	unread []byte
}

func (r *replay) Read(p []byte) (int, error) {
	if len(r.unread) > 0 {
		return takeUnread(p, &r.unread), nil
	}
	return r.halfCloser.Read(p)
}

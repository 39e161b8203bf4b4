package proxy

import (
	"context"
	_ "embed"
	"errors"
	"strings"

	"phishguard/internal/domain"
	"phishguard/internal/weburl"
	"phishguard/policy"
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
	default:
		s.handoff.serveHTTP1(secured, conn)
	}
}

package proxy

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"

	"phishguard/internal/domain"
	"phishguard/internal/events"
	"phishguard/internal/pages"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

// endpoint is a host and a port.
type endpoint struct {
	host weburl.Host
	port uint16
}

// route is the answer to "may this go, and to which addresses?".
type route struct {
	request policy.Request
	verdict policy.Verdict
	port    uint16
	// addrs may be dialled. Nothing else may.
	addrs []netip.Addr
	// err says why addrs is empty.
	err error
}

var (
	errStopped = errors.New("the verdict stops it")
	// errNotContinued keeps a page listener from being a proxy for any name.
	errNotContinued = errors.New("the device has not continued to this host")
	// errNoOrigin is for the gateway's own names, the test names among them.
	errNoOrigin  = failure{loop, errors.New("without the CA, its pages are served over plain HTTP only")}
	errNoAddress = errors.New("the name has no address")
)

// endsInPage reports whether the gateway has a page to show in place of an origin.
func (r *route) endsInPage() bool {
	return errors.Is(r.err, errStopped) || errors.Is(r.err, errNotContinued) || errors.Is(r.err, errNoOrigin)
}

// plan judges r.request, and only then resolves it, judges what it resolved to
// and applies the guard. conn is the connection that asks.
func (s *Server) plan(ctx context.Context, r *route, conn *clientConn) {
	s.scans.recall(&r.request)
	if !s.judge(r) {
		return
	}
	if conn.door.isPages() && !s.options.Engine.HasContinued(r.request.Client, r.request.Host) {
		r.err = errNotContinued
		return
	}
	if r.request.Host.Name.Under(pages.HomeName) {
		r.err = errNoOrigin
		return
	}
	aliases, addrs, err := s.resolve(ctx, r.request.Host)
	aim := conn.aim.host
	switch {
	case aim.Addr.IsValid() && (err != nil || r.request.Host.Addr.IsValid() || r.request.Host.Name == "localhost"):
		// The host is no name to go by, so the connection goes where it was aimed.
		// That address is judged on its own, so that the host lends it nothing.
		addrs = []netip.Addr{aim.Addr}
		s.judgeToo(r, &policy.Request{Client: r.request.Client, Host: aim})
	case err != nil:
		r.err = failure{unresolved, err}
	case r.request.Host.Name != "":
		r.request.Aliases, r.request.Addrs = aliases, addrs
		s.judgeChain(r)
	}
	if r.err == nil {
		r.addrs, r.err = s.guard(preferring(addrs, aim.Addr), r.port, conn.door)
	}
}

// judge decides on r.request as it stands, and reports whether it may go on.
func (s *Server) judge(r *route) bool {
	r.settle(s.options.Engine.Decide(&r.request))
	return r.err == nil
}

func (r *route) settle(verdict policy.Verdict) {
	if r.verdict = verdict; verdict.Action != policy.Allow {
		r.addrs, r.err = nil, errStopped
	}
}

// judgeChain adds the verdict on the aliases and addresses. The classifier has
// nothing to say on those, and has had its turn.
func (s *Server) judgeChain(r *route) {
	r.request.Unscored = true
	verdict := s.options.Engine.Decide(&r.request)
	r.request.Unscored = false
	s.options.Engine.NoteResolved(&r.request)
	if verdict.Judged > r.verdict.Judged || r.verdict.Cause == policy.NoCause {
		r.settle(verdict)
	}
}

// judgeToo judges another name for the same connection. The stricter verdict stands.
func (s *Server) judgeToo(r *route, other *policy.Request) {
	if verdict := s.options.Engine.Decide(other); verdict.Judged > r.verdict.Judged {
		r.request = *other
		r.settle(verdict)
	}
}

// record takes r's verdict as final.
func (s *Server) record(r *route) {
	if !errors.Is(r.err, errNotContinued) {
		s.options.Events.Record(events.Proxy, &r.request, r.verdict)
	}
}

// isNowBlocked reports whether a list or rule has come to block something that conn carries.
func (s *Server) isNowBlocked(conn *clientConn) bool {
	return slices.ContainsFunc(conn.lasting.all(), func(request *policy.Request) bool {
		verdict := s.options.Engine.Decide(request)
		if verdict.Action == policy.Block {
			s.options.Events.Record(events.Proxy, request, verdict)
		}
		return verdict.Action == policy.Block
	})
}

// lasting holds the requests on a connection that have no end in sight: its
// tunnel, a WebSocket, or streams. They do not change while they are here.
type lasting struct {
	mutex    sync.Mutex // guards requests
	requests []*policy.Request
}

func (l *lasting) add(request *policy.Request) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.requests = append(l.requests, request)
}

func (l *lasting) remove(request *policy.Request) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.requests = slices.DeleteFunc(l.requests, func(held *policy.Request) bool { return held == request })
}

func (l *lasting) all() []*policy.Request {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clone(l.requests)
}

func (s *Server) resolve(ctx context.Context, host weburl.Host) ([]domain.Name, []netip.Addr, error) {
	if host.Addr.IsValid() {
		return nil, []netip.Addr{host.Addr}, nil
	}
	aliases, addrs, err := s.options.Resolver.Resolve(ctx, host.Name)
	if err == nil && len(addrs) == 0 {
		err = errNoAddress
	}
	return aliases, addrs, err
}

// preferring returns addrs with first at the front, if it is among them.
func preferring(addrs []netip.Addr, first netip.Addr) []netip.Addr {
	if index := slices.Index(addrs, first); index > 0 {
		return slices.Concat(addrs[index:], addrs[:index])
	}
	return addrs
}

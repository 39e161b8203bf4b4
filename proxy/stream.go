package proxy

import (
	"context"
	"errors"
	"net"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"phishguard/internal/weburl"
	"phishguard/policy"
	"phishguard/proxy/internal/origin"
	"phishguard/proxy/internal/sniff"
)

// clientTurn is how long a client has to speak first. After it the server may,
// as it does in SMTP and some other protocols.
const clientTurn = 300 * time.Millisecond

// accessDenied is a fatal TLS alert. It makes a client give up at once, where
// a bare close makes some try again.
var accessDenied = []byte{21, 3, 3, 0, 2, 2, 49}

var (
	errUnnamed = errors.New("the connection names no host")
	errDoH     = errors.New("the server is a DNS over HTTPS service")
)

// stream is a connection whose protocol is not known yet: the inside of a
// CONNECT, a redirected connection, or one to the TLS page listener.
type stream struct {
	conn *clientConn
	// route is planned already for a CONNECT.
	route route
	// origin is a connection along route, if one was made.
	origin *net.TCPConn
}

func (t *stream) dropOrigin() {
	if t.origin != nil {
		_ = t.origin.Close() // it has carried nothing
		t.origin = nil
	}
}

// isWeb reports whether opening begins TLS that may carry HTTP.
func (t *stream) isWeb(opening *sniff.Opening) bool {
	return opening.Protocol == sniff.TLS && !opening.NotWeb && !slices.Contains(otherProtocolPorts, t.conn.aim.port)
}

// serveStream sees a stream through to its end, or hands it to the HTTP server.
func (s *Server) serveStream(t *stream) {
	defer s.survive(t.conn)
	defer t.dropOrigin()
	conn := t.conn
	if conn.door != explicit {
		t.route.request.Client, _ = s.options.Engine.Admit(conn.from.Addr(), "")
	}
	start, greeting := s.awaitFirstBytes(t)
	if greeting != nil {
		s.tunnel(t, nil, greeting)
		return
	}
	if conn.door == transparent && s.dialed.holds(conn) {
		s.turnAway(conn, loop)
		return
	}
	opening, name, err := readOpening(conn, start)
	switch {
	case err != nil:
		s.turnAway(conn, badRequest)
	case len(start) == 0 && t.origin == nil:
		_ = conn.Close() // it left without a word
	case opening.Protocol == sniff.HTTP && s.takesPlainHTTP(t):
		conn.unread = opening.Bytes
		s.handoff.serveHTTP1(conn, conn)
	default:
		s.dispatch(t, &opening, name)
	}
}

// survive keeps a fault on one connection from ending the daemon, as net/http does.
func (s *Server) survive(conn *clientConn) {
	if fault := recover(); fault != nil {
		s.options.Log.Error("panic serving a connection", "panic", fault, "stack", string(debug.Stack()))
		conn.abort()
	}
}

// readOpening reads the rest of an opening, and the host that it names, if any.
func readOpening(conn net.Conn, start []byte) (opening sniff.Opening, name weburl.Host, err error) {
	if opening, err = sniff.Read(conn, start); err != nil || opening.Name == "" {
		return opening, name, err
	}
	if name, _, err = weburl.ParseAuthority(opening.Name, 0); name.Addr.IsValid() {
		name = weburl.Host{} // the aim says that better
	}
	return opening, name, err
}

// takesPlainHTTP reports whether each request on t is to be judged, rather than
// its tunnel alone.
func (s *Server) takesPlainHTTP(t *stream) bool {
	if t.conn.door == explicit {
		return t.origin == nil || t.route.verdict.Policy.InspectHTTPS
	}
	return t.conn.door == transparent
}

// dispatch judges the name in the opening, and then tunnels, terminates or refuses.
func (s *Server) dispatch(t *stream, opening *sniff.Opening, name weburl.Host) {
	conn, r := t.conn, &t.route
	shown := conn.aim.host
	if name.Name != "" {
		shown = name
	}
	isWeb := t.isWeb(opening)
	clientPolicy := s.options.Engine.PolicyFor(r.request.Client)
	if s.options.Pages.Owns(shown) || s.options.Pages.Owns(conn.aim.host) {
		r.err = errNoOrigin
	} else if rejects := s.options.RejectsDoH; rejects != nil && conn.door == transparent && rejects(r.request.Client, name.Name) {
		r.err = errDoH
	} else {
		s.planStream(t, name)
	}
	switch {
	case isWeb && r.endsInPage() && s.canShowPages(clientPolicy), isWeb && r.err == nil && s.inspectsStream(t, name):
		t.dropOrigin()
		s.terminate(t, opening.Bytes, shown)
	case r.err == nil:
		s.tunnel(t, opening.Bytes, nil)
	default:
		s.refuse(t, opening.Protocol)
	}
}

// planStream settles t's route. A CONNECT goes to its target, which was judged,
// and the name in it can only stop it. Otherwise the name is what is dialled.
func (s *Server) planStream(t *stream, name weburl.Host) {
	conn, r := t.conn, &t.route
	switch {
	case conn.door == explicit:
		s.judgeName(r, name)
	case name.Name != "":
		t.dropOrigin()
		s.planTo(t, name)
	case conn.door == securePages:
		r.err = errUnnamed
	case t.origin == nil:
		s.planTo(t, conn.aim.host)
	}
}

func (s *Server) planTo(t *stream, host weburl.Host) {
	t.route = route{request: policy.Request{Client: t.route.request.Client, Host: host}, port: t.conn.aim.port}
	s.plan(t.conn.lifetime, &t.route, t.conn)
}

// judgeName lets the name inside a connection stop a route that does not depend on it.
func (s *Server) judgeName(r *route, name weburl.Host) {
	if name.Name != "" && name != r.request.Host {
		s.judgeToo(r, &policy.Request{Client: r.request.Client, Host: name})
	}
}

// inspectsStream goes by the host that a tunnel would lead to. A name that
// stands for no address of that host earns it no exemption.
func (s *Server) inspectsStream(t *stream, name weburl.Host) bool {
	r, host := &t.route, t.conn.aim.host
	if !r.verdict.Policy.InspectHTTPS {
		return false
	}
	if len(r.request.Addrs) > 0 {
		host = r.request.Host
	} else if name.Name != "" && host.Addr.IsValid() {
		if _, addrs, _ := s.resolve(t.conn.lifetime, name); slices.Contains(addrs, host.Addr) {
			host = name
		}
	}
	return s.inspects(r.verdict.Policy, host) || name.Name != "" && r.verdict.Policy.JudgesURLsOn(name)
}

// refuse ends a stream whose route has an error, where no page can say why.
func (s *Server) refuse(t *stream, protocol sniff.Protocol) {
	r := &t.route
	if r.verdict.Policy != nil {
		s.record(r)
	}
	if _, known := errors.AsType[failure](r.err); known {
		s.count(r.err)
	}
	if protocol == sniff.TLS {
		_, _ = t.conn.Write(accessDenied) // a courtesy
	}
	_ = t.conn.Close()
}

// dial needs no context: it has a timeout, and nothing listens to the client meanwhile.
func (s *Server) dial(r *route) (*net.TCPConn, error) {
	socket, _, err := origin.Connector(s.connect).Race(context.Background(), r.addrs, r.port)
	return socket, err
}

// awaitFirstBytes returns what the client sent first, or else the greeting of
// a server that spoke before it. It returns neither if the client sent nothing.
func (s *Server) awaitFirstBytes(t *stream) (start, greeting []byte) {
	start, err := readSome(t.conn, time.Now().Add(clientTurn))
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return start, nil
	}
	if t.conn.door == transparent && !s.dialed.holds(t.conn) {
		s.planTo(t, t.conn.aim.host)
	}
	if t.origin == nil && t.route.addrs != nil {
		t.origin, _ = s.dial(&t.route) // without it, the client may still speak
	}
	if t.origin == nil {
		start, _ = readSome(t.conn, time.Now().Add(sniff.Timeout))
		return start, nil
	}
	return firstToSpeak(t.conn, t.origin)
}

// firstToSpeak waits for either side. If both spoke, the client's bytes go
// back to be read again. An origin that closes greets with no bytes.
func firstToSpeak(client *clientConn, server *net.TCPConn) (start, greeting []byte) {
	past, heard := time.Unix(1, 0), make(chan struct{})
	go func() {
		defer close(heard)
		buffer := make([]byte, sniff.ReadSize)
		if n, err := server.Read(buffer); !errors.Is(err, os.ErrDeadlineExceeded) {
			greeting = buffer[:n]
			_ = client.SetReadDeadline(past)
		}
	}()
	start = make([]byte, sniff.ReadSize)
	n, _ := client.Read(start) // whoever reads next meets the same error
	_ = server.SetReadDeadline(past)
	<-heard
	_, _ = client.SetReadDeadline(time.Time{}), server.SetReadDeadline(time.Time{})
	if greeting != nil {
		client.unread = start[:n]
	}
	return start[:n], greeting
}

func readSome(conn net.Conn, deadline time.Time) ([]byte, error) {
	buffer := make([]byte, sniff.ReadSize)
	_ = conn.SetReadDeadline(deadline) // the read reports a closed conn
	n, err := conn.Read(buffer)
	_ = conn.SetReadDeadline(time.Time{})
	return buffer[:n], err
}

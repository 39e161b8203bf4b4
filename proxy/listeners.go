package proxy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/weburl"
)

// acceptPause lets other connections end when the system is out of descriptors.
const acceptPause = 50 * time.Millisecond

// entrance is the kind of listener that a connection came in by.
type entrance uint8

const (
	explicit entrance = iota
	transparent
	plainPages
	securePages
	entrances // their number
)

func listenAddresses(cfg *config.Config) [entrances][]netip.AddrPort {
	return [...][]netip.AddrPort{cfg.Proxy.Listen, cfg.Proxy.TransparentListen, cfg.Pages.Listen, cfg.Pages.TLSListen}
}

// blame names the config key behind a listener that could not be opened.
func (e entrance) blame(err error) error {
	key := [...]string{"proxy.listen", "proxy.transparent_listen", "pages.listen", "pages.tls_listen"}[e]
	return fmt.Errorf("%s: %w", key, err)
}

// isPages reports whether clients come here because DNS stopped a name.
func (e entrance) isPages() bool { return e == plainPages || e == securePages }

func (s *Server) accept(listener *net.TCPListener, door entrance) {
	for {
		socket, err := listener.AcceptTCP()
		switch {
		case err == nil:
			s.admit(socket, door)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			s.clients.noteFull()
			time.Sleep(acceptPause)
		}
	}
}

func (s *Server) admit(socket *net.TCPConn, door entrance) {
	conn := newClientConn(socket, door, &s.clients)
	if _, served := s.options.Engine.Admit(conn.from.Addr(), ""); !served {
		s.turnAway(conn, notServed)
		return
	}
	if !s.clients.add(conn, s.settings.Load().maxConnections) {
		s.turnAway(conn, overloaded)
		return
	}
	switch door {
	case explicit:
		go s.serveExplicit(conn)
	case plainPages:
		s.handoff.serveHTTP1(conn, conn)
	case securePages:
		conn.aim.port = 443
		go s.serveStream(&stream{conn: conn})
	case transparent:
		aim, err := s.network.aimOf(socket)
		local := addrPortOf(socket.LocalAddr())
		// A connection that no firewall redirected is aimed at the listener itself.
		if err != nil || aim.Port() == local.Port() && aim.Addr() == local.Addr().WithZone("") {
			s.turnAway(conn, loop)
			return
		}
		conn.aim = endpoint{weburl.Host{Addr: aim.Addr()}, aim.Port()}
		go s.serveStream(&stream{conn: conn})
	}
}

func (s *Server) turnAway(conn *clientConn, why trouble) {
	s.metrics.failures[why].Inc()
	conn.abort()
}

func addrPortOf(address net.Addr) netip.AddrPort {
	addrPort := address.(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(addrPort.Addr().Unmap(), addrPort.Port())
}

// handoff is the listener of the one http.Server. It yields the connections
// that are known to carry HTTP.
type handoff struct {
	conns  chan net.Conn
	closed chan struct{}
	close  sync.Once
}

func newHandoff() *handoff { return &handoff{conns: make(chan net.Conn), closed: make(chan struct{})} }

// serveHTTP1 serves stream, which is conn itself or TLS on it.
func (h *handoff) serveHTTP1(stream halfCloser, conn *clientConn) {
	conn.tap = newHeadTap(stream, conn)
	h.serve(conn.tap)
}

func (h *handoff) serve(conn net.Conn) {
	select {
	case h.conns <- conn:
	case <-h.closed:
		_ = conn.Close() // the daemon is stopping
	}
}

func (h *handoff) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.closed:
		return nil, net.ErrClosed
	}
}

func (h *handoff) Close() error {
	h.close.Do(func() { close(h.closed) })
	return nil
}

func (h *handoff) Addr() net.Addr { return &net.TCPAddr{} }

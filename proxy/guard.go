package proxy

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// otherProtocolPorts have servers that might obey the lines of an HTTP request:
// FTP, SSH, telnet, mail, DNS and SMB. Browsers refuse most of them too.
var otherProtocolPorts = []uint16{0, 21, 22, 23, 25, 53, 110, 139, 143, 445, 465, 587, 993, 995}

// guard returns those of addrs that a client may reach through door.
func (s *Server) guard(addrs []netip.Addr, port uint16, door entrance) ([]netip.Addr, error) {
	current := s.settings.Load()
	isRefused := func(addr netip.Addr) bool {
		addr = addr.Unmap().WithZone("")
		contains := func(allowed netip.Prefix) bool { return allowed.Contains(addr) }
		return s.options.LAN.IsInternal(addr) &&
			(door.isPages() || !slices.ContainsFunc(current.allowDestinations, contains) || s.isOwnListener(current, addr, port))
	}
	if !slices.ContainsFunc(addrs, isRefused) {
		return addrs, nil
	}
	if permitted := slices.DeleteFunc(slices.Clone(addrs), isRefused); len(permitted) > 0 {
		return permitted, nil
	}
	refused := netip.AddrPortFrom(addrs[0], port)
	if s.isOwnListener(current, addrs[0].Unmap(), port) {
		return nil, failure{loop, fmt.Errorf("%s is one of the gateway's own listeners", refused)}
	}
	return nil, failure{guarded, fmt.Errorf("%s is not in proxy.allow_destinations", refused.Addr())}
}

// isOwnListener keeps clients from the admin listener, which trusts loopback,
// and keeps the proxy from calling itself.
func (s *Server) isOwnListener(current *settings, addr netip.Addr, port uint16) bool {
	return slices.ContainsFunc(current.ownListeners, func(own netip.AddrPort) bool {
		// Dialling the unspecified address reaches this machine.
		return own.Port() == port && (addr.IsUnspecified() || own.Addr().WithZone("") == addr ||
			own.Addr().IsUnspecified() && s.options.LAN.IsOwn(addr))
	})
}

// connect opens every connection that is made for a client.
func (s *Server) connect(ctx context.Context, address netip.AddrPort) (*net.TCPConn, error) {
	conn, err := s.network.connect(ctx, address)
	if err == nil {
		s.dialed.note(addrPortOf(conn.LocalAddr()), address)
	}
	return conn, err
}

const (
	dialLogSlots = 256
	// dialLogAge is ample for a connection to come round to us.
	dialLogAge = 10 * time.Second
)

// dialLog remembers the latest connections that the proxy made, so as to know
// one that a firewall has redirected back to it.
type dialLog struct {
	mutex sync.Mutex // guards slots
	slots [dialLogSlots]dialed
}

type dialed struct {
	from, to netip.AddrPort
	when     time.Time
}

func (l *dialLog) note(from, to netip.AddrPort) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.slots[from.Port()%dialLogSlots] = dialed{from, to, time.Now()}
}

func (l *dialLog) holds(conn *clientConn) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	slot := &l.slots[conn.from.Port()%dialLogSlots]
	return slot.from == conn.from && slot.to == netip.AddrPortFrom(conn.aim.host.Addr, conn.aim.port) &&
		time.Since(slot.when) < dialLogAge
}

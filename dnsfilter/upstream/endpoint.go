package upstream

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/miekg/dns"

	"phishguard/dnsfilter/wire"
	"phishguard/internal/config"
	"phishguard/internal/domain"
)

// lookupInterval is how long an upstream's addresses are used before they are looked up again.
const lookupInterval = 5 * time.Minute

// endpoint is where an upstream can be reached.
type endpoint struct {
	settings  config.Upstream
	bootstrap *Group

	mutex    sync.Mutex // guards the rest, and is held during a lookup
	addrs    []netip.Addr
	err      error
	nextLook time.Time
}

// isLoopback reports whether nobody can come between us and the upstream.
func (e *endpoint) isLoopback() bool { return e.settings.Addr.IsLoopback() }

// address returns the address to try now.
func (e *endpoint) address() (netip.AddrPort, error) {
	if e.settings.Addr.IsValid() {
		return netip.AddrPortFrom(e.settings.Addr, e.settings.Port), nil
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if time.Now().After(e.nextLook) {
		e.lookUp()
	}
	if len(e.addrs) == 0 {
		return netip.AddrPort{}, fmt.Errorf("looking up %s through dns.bootstrap: %w", e.settings.Host, e.err)
	}
	return netip.AddrPortFrom(e.addrs[0], e.settings.Port), nil
}

// lookUp keeps the old addresses if it finds none.
func (e *endpoint) lookUp() {
	var found []netip.Addr
	e.err = errors.New("it has no address")
	for _, kind := range []uint16{dns.TypeA, dns.TypeAAAA} {
		question, _ := wire.AppendQuestion(nil, domain.Name(e.settings.Host), kind) // config has parsed the name
		answer, err := e.bootstrap.exchange(request{question: question, forBootstrap: true})
		if err != nil {
			e.err = err
			break
		}
		_, found = answer.AppendTargets(nil, found)
	}
	if len(found) > 0 {
		e.addrs = found
	}
	if e.nextLook = time.Now().Add(lookupInterval); len(e.addrs) == 0 {
		e.nextLook = time.Now().Add(retryInterval)
	}
}

// demote makes the next attempt use another of the name's addresses.
func (e *endpoint) demote(failed netip.AddrPort) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if len(e.addrs) > 1 && e.addrs[0] == failed.Addr() {
		e.addrs = slices.Concat(e.addrs[1:], e.addrs[:1])
	}
}

func (e *endpoint) dialTCP(ctx context.Context) (net.Conn, error) {
	address, err := e.address()
	if err != nil {
		return nil, err
	}
	conn, err := (&net.Dialer{Timeout: attemptTimeout}).DialContext(ctx, "tcp", address.String())
	if err != nil {
		e.demote(address)
	}
	return conn, err
}

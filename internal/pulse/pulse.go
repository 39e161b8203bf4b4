// Package pulse owns asking a listener of the daemon whether it is alive, in
// ways that leave no verdict in its log.
package pulse

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"time"

	"github.com/miekg/dns"

	"phishguard/internal/pages"
)

// patience is long for loopback, even on a busy router, and short beside the firewall's lease.
const patience = 2 * time.Second

// Loopback returns a port's address on this machine.
func Loopback(port uint16) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)
}

// Reachable returns the address by which this machine reaches a listener.
func Reachable(listener netip.AddrPort) netip.AddrPort {
	if listener.Addr().IsUnspecified() {
		return Loopback(listener.Port())
	}
	return listener
}

// DNS asks a question that is refused at once. Any reply will do.
func DNS(ctx context.Context, listener netip.AddrPort) error {
	query := new(dns.Msg).SetQuestion("id.server.", dns.TypeTXT)
	query.Question[0].Qclass = dns.ClassCHAOS
	if _, _, err := (&dns.Client{Timeout: patience}).ExchangeContext(ctx, query, Reachable(listener).String()); err != nil {
		return fmt.Errorf("DNS gave no answer on %s", listener)
	}
	return nil
}

var web = http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}

// Pages fetches an empty page, on a new connection.
func Pages(ctx context.Context, listener netip.AddrPort) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, "http://"+Reachable(listener).String(), nil)
	if err != nil {
		return err
	}
	request.Host = "pulse." + string(pages.HomeName)
	response, err := web.Do(request)
	if err != nil {
		return fmt.Errorf("the pages gave no answer on %s", listener)
	}
	return response.Body.Close()
}

package pages

import (
	_ "embed"
	"net/http"
	"net/netip"
	"strconv"
	"strings"

	"phishguard/policy"
)

//go:embed assets/proxy.pac
var pacSource string

// proxyFor returns an address of the explicit proxy that client can reach.
func (s *Site) proxyFor(r *http.Request, client policy.Client) netip.AddrPort {
	for _, listener := range s.placement.Load().proxies {
		addr := listener.Addr()
		if addr.IsUnspecified() {
			addr = localAddress(r).Addr()
		}
		if reachable(addr, client.Addr) {
			return netip.AddrPortFrom(addr, listener.Port())
		}
	}
	return netip.AddrPort{}
}

func (s *Site) servePAC(w http.ResponseWriter, r *http.Request, client policy.Client) {
	proxy := s.proxyFor(r, client)
	if !proxy.IsValid() {
		s.Fail(w, r, http.StatusNotFound, Failure{
			Title: "There is no proxy for this device", Advice: "The admin can add this network's address to proxy.listen.",
		})
		return
	}
	w.Header().Set("Content-Type", "application/x-ns-proxy-autoconfig")
	var zones []string
	for _, zone := range s.placement.Load().localZones {
		zones = append(zones, strconv.Quote("."+string(zone)))
	}
	blanks := strings.NewReplacer("$proxy", proxy.String(), "$home", string(HomeName), "$zones", strings.Join(zones, ", "))
	_, _ = blanks.WriteString(w, pacSource) // fails only if the client has gone
}

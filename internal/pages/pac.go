package pages

import (
	_ "embed"
	"net/http"
	"net/netip"
	"text/template"

	"phishguard/internal/domain"
	"phishguard/policy"
)

//go:embed templates/proxy.pac
var pacSource string

// Only canonical names and addresses are written into the script, and neither
// can hold a quote.
var pacTemplate = template.Must(template.New("").Parse(pacSource))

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
	_ = pacTemplate.Execute(w, struct { // fails only if the client has gone
		Proxy netip.AddrPort
		Home  domain.Name
		Zones []domain.Name
	}{proxy, HomeName, s.placement.Load().localZones})
}

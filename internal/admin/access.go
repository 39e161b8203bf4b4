package admin

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"phishguard/internal/config"
	"phishguard/internal/weburl"
)

// contentPolicy lets the dashboard load its own files and call its own API.
// Trusted Types make the browser refuse to turn any string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'none'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guard applies what holds for every request, whatever its path.
func (s *Server) guard(next http.Handler) http.Handler {
	crossOrigin := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("X-Frame-Options", "DENY")
		switch {
		case !s.ownsHost(r):
			fail(w, refusal(http.StatusForbidden, "this is not one of the gateway's names; use its address, or add the name to admin.hosts"))
		case crossOrigin.Check(r) != nil:
			fail(w, refusal(http.StatusForbidden, "another site's page may not make changes"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// ownsHost stops DNS rebinding, in which a hostile site points its own name at this listener.
func (s *Server) ownsHost(r *http.Request) bool {
	host, _, err := weburl.ParseAuthority(r.Host, 0)
	if err != nil {
		return false
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if host.Name == "localhost" || host.Addr.IsValid() &&
		(host.Addr == plain(local.AddrPort()) || host.Addr.IsUnspecified() || s.options.LAN.IsOwn(host.Addr)) {
		return true
	}
	return slices.ContainsFunc(s.config().Admin.Hosts, func(own config.Rule) bool {
		return own.Name != "" && own.Name == host.Name || own.Prefix.Contains(host.Addr)
	})
}

func plain(address netip.AddrPort) netip.Addr { return address.Addr().Unmap().WithZone("") }

func remoteAddr(r *http.Request) netip.Addr {
	address, _ := netip.ParseAddrPort(r.RemoteAddr)
	return plain(address)
}

// isFromLoopback is false for what a proxy on this machine relays for others.
func isFromLoopback(r *http.Request) bool {
	return remoteAddr(r).IsLoopback() && !slices.ContainsFunc([]string{"Via", "Forwarded", "X-Forwarded-For", "X-Real-Ip"},
		func(name string) bool { return r.Header.Get(name) != "" })
}

// caller is who made a request.
type caller struct {
	role role
	// name is for the audit trail.
	name string
}

func (s *Server) identify(r *http.Request) caller {
	from := " at " + remoteAddr(r).String()
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return caller{s.settings.Load().credentials.roleOfToken(strings.TrimSpace(token)), "token" + from}
	}
	return caller{s.sessions.roleOf(r), "dashboard" + from}
}

func (c caller) may(needed role) error {
	switch {
	case c.role >= needed:
		return nil
	case c.role == anyone:
		return refusal(http.StatusUnauthorized, "log in, or send \"Authorization: Bearer\" with the token in the state folder's "+adminTokenFile)
	}
	return refusal(http.StatusForbidden, "this is a read-only login; a change needs the token in "+adminTokenFile)
}

// openToLoopback asks everyone else for a token.
func (s *Server) openToLoopback(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := s.identify(r).may(reader); err != nil && !isFromLoopback(r) {
			fail(w, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

package doctor

import (
	"net/netip"
	"runtime"
	"slices"

	"phishguard/internal/config"
	"phishguard/internal/intercept"
	"phishguard/internal/listen"
)

// socket is an address that the daemon binds.
type socket struct {
	netip.AddrPort
	key       string
	protocols []string
}

func (s socket) holder() (holder listen.Process, held bool) {
	for _, protocol := range s.protocols {
		// Of two holders, the one that is in the way matters.
		if found, isHeld := listen.HolderOf(protocol, s.AddrPort); isHeld && (!held || holder.IsPhishguard()) {
			holder, held = found, true
		}
	}
	return holder, held
}

func socketsOf(cfg *config.Config) (sockets []socket) {
	add := func(key string, listeners []netip.AddrPort, protocols ...string) {
		for _, listener := range listeners {
			s := socket{listener, key, protocols}
			if intercept.IsOn(cfg) && listener.Port()-cfg.Intercept.FirstPort < config.InterceptPorts {
				s.key = "intercept.first_port"
			}
			if listener.Port() != 0 {
				sockets = append(sockets, s)
			}
		}
	}
	add("dns.listen", cfg.DNS.Listen, "udp", "tcp")
	add("dns.tls_listen", cfg.DNS.TLSListen, "tcp")
	add("dns.https_listen", cfg.DNS.HTTPSListen, "tcp")
	add("dns.quic_listen", cfg.DNS.QUICListen, "udp")
	add("proxy.listen", cfg.Proxy.Listen, "tcp")
	add("proxy.transparent_listen", cfg.Proxy.TransparentListen, "tcp")
	add("pages.listen", cfg.Pages.Listen, "tcp")
	add("pages.tls_listen", cfg.Pages.TLSListen, "tcp")
	add("admin.listen", cfg.Admin.Listen, "tcp")
	return sockets
}

func (v *visit) checkPorts(completed *config.Config) {
	sockets := socketsOf(completed)
	var fine []netip.AddrPort
	for _, s := range sockets {
		switch holder, held := s.holder(); {
		// Only root can see whose socket another user's is.
		case held && !holder.IsPhishguard() && (holder.ID != 0 || !v.running):
			v.say(Failure, "ports", "%s (%s) is taken; %s", s.AddrPort, s.key, holder.Remedy())
		case !held && v.running && runtime.GOOS == "linux":
			v.say(Warning, "ports", "nothing listens on %s (%s); reload the daemon, or give --config the file that it runs on", s.AddrPort, s.key)
		case !s.Addr().IsUnspecified() && !v.view.IsOwn(s.Addr()):
			v.say(Failure, "ports", "no interface has %s (%s); give this machine that address for good, or change the key", s.Addr(), s.key)
		default:
			fine = append(fine, s.AddrPort)
		}
	}
	if len(fine) > 0 {
		v.say(Fine, "ports", "%s: %v", map[bool]string{true: "open", false: "free"}[v.running], fine)
	}
	if !slices.ContainsFunc(sockets, func(s socket) bool { return !s.Addr().IsLoopback() }) {
		v.say(Warning, "ports", "every listener is on loopback, so no other device is served; `phishguard init` writes a config for the LAN")
	}
}

package config

import (
	"net/netip"
	"reflect"
	"slices"
)

// maxListeners bounds the addresses under one key.
const maxListeners = 256

// socket is an address that the daemon binds.
type socket struct {
	netip.AddrPort
	setting field
	key     string
}

// covers reports whether a socket bound to addr also takes what is sent to other.
func covers(addr, other netip.Addr) bool {
	return addr == other || addr.IsUnspecified() && (addr.Is6() || other.Is4())
}

func (s socket) collides(other socket) bool {
	return s.Port() == other.Port() && s.Port() != 0 &&
		(covers(s.Addr(), other.Addr()) || covers(other.Addr(), s.Addr())) &&
		(s.setting.has(traitTCP) && other.setting.has(traitTCP) || s.setting.has(traitUDP) && other.setting.has(traitUDP))
}

// checkListeners refuses two listeners on one port, and returns them all.
func (l *loader) checkListeners(cfg *Config) []socket {
	var sockets []socket
	for _, setting := range settings {
		listeners, _ := reflect.TypeAssert[[]netip.AddrPort](reflect.ValueOf(cfg).Elem().FieldByIndex(setting.index))
		if len(listeners) > maxListeners {
			l.refuse(setting.key, `has more than %d addresses; write ":PORT" for all of them`, maxListeners)
			continue
		}
		for i, listener := range listeners {
			next := socket{listener, setting, itemKey(setting.key, i)}
			if at := slices.IndexFunc(sockets, next.collides); at >= 0 {
				blamed, other := next, sockets[at]
				if !l.given(blamed.key) {
					blamed, other = other, blamed
				}
				l.refuse(blamed.key, "%s overlaps %s of %s (%s); change the port, or remove one of the two",
					blamed.AddrPort, other.AddrPort, other.setting.key, l.placeOf(other.key))
			}
			sockets = append(sockets, next)
		}
	}
	return sockets
}

// listenerKeys names the listeners that would answer an upstream's queries.
var listenerKeys = map[Transport]string{
	UDP: "dns.listen", TCP: "dns.listen", TLS: "dns.tls_listen", HTTPS: "dns.https_listen", QUIC: "dns.quic_listen",
}

func (l *loader) checkDNS(cfg *Config, sockets []socket) {
	dns := &cfg.DNS
	l.checkCertificate(dns)
	resolves := len(slices.Concat(dns.Listen, dns.TLSListen, dns.HTTPSListen, dns.QUICListen, cfg.Proxy.Listen, cfg.Proxy.TransparentListen)) > 0
	if len(dns.Upstreams) == 0 && resolves {
		l.refuse("dns.upstreams", "is empty, so no name would resolve; name a resolver, or remove the key for the defaults")
	}
	l.refuseLoops("dns.upstreams", dns.Upstreams, sockets)
	l.refuseLoops("dns.bootstrap", dns.Bootstrap, sockets)
	for i, upstream := range dns.Bootstrap {
		if needsLookup(upstream) {
			l.refuse(itemKey("dns.bootstrap", i), "is a name, which nothing could look up; give its address, as in tls://9.9.9.9#dns.quad9.net")
		}
	}
	anyByName := slices.ContainsFunc(dns.Upstreams, needsLookup)
	for i, forward := range dns.Forward {
		key := itemKey("dns.forward", i)
		l.refuseLoops(key+".upstreams", forward.Upstreams, sockets)
		anyByName = anyByName || slices.ContainsFunc(forward.Upstreams, needsLookup)
		if len(forward.Upstreams) == 0 && !l.misspelt[key+".upstreams"] {
			l.refuse(key+".upstreams", "names no server; add the one that holds these zones")
		}
		if len(forward.Zones)+len(forward.Networks) == 0 && !l.misspelt[key+".zones"] && !l.misspelt[key+".networks"] {
			l.refuse(key+".zones", "nothing is forwarded; add zones or networks")
		}
	}
	if anyByName && len(dns.Bootstrap) == 0 {
		if dns.Bootstrap = slices.DeleteFunc(slices.Clone(dns.Upstreams), needsLookup); len(dns.Bootstrap) == 0 {
			dns.Bootstrap = defaultUpstreams()
		}
	}
}

func needsLookup(u Upstream) bool { return !u.Addr.IsValid() }

func (l *loader) checkCertificate(dns *DNS) {
	if l.given("dns.certificate") && l.given("dns.key") || l.misspelt["dns.certificate"] || l.misspelt["dns.key"] {
		return
	}
	for _, present := range []struct {
		key   string
		isSet bool
	}{
		{"dns.tls_listen", len(dns.TLSListen) > 0},
		{"dns.https_listen", len(dns.HTTPSListen) > 0},
		{"dns.quic_listen", len(dns.QUICListen) > 0},
		{"dns.certificate", dns.Certificate != ""},
		{"dns.key", dns.Key != ""},
	} {
		if present.isSet {
			l.refuse(present.key, "needs a certificate and its key; set both dns.certificate and dns.key to PEM files")
			return
		}
	}
}

// refuseLoops refuses upstreams that are the daemon itself, as far as that can
// be told without knowing the gateway's addresses.
func (l *loader) refuseLoops(key string, upstreams []Upstream, sockets []socket) {
	for i, upstream := range upstreams {
		for _, s := range sockets {
			isOurs := s.Addr() == upstream.Addr || upstream.Addr.IsLoopback() && covers(s.Addr(), upstream.Addr)
			if isOurs && s.Port() == upstream.Port && s.setting.key == listenerKeys[upstream.Transport] {
				l.refuse(itemKey(key, i), "is phishguard's own %s (%s), so queries would go in a circle; name another resolver",
					s.setting.key, l.placeOf(s.key))
			}
		}
	}
}

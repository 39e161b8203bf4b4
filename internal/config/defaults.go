package config

import (
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// defaults returns the configuration of a daemon that is given none.
func defaults() *Config {
	return &Config{
		StateDir: defaultStateDir(os.Geteuid(), runtime.GOOS),
		Timezone: time.Local,
		Log:      defaultLog(),
		Evidence: defaultEvidence(),
		LookBack: LookBack{Memory: 1 << 20},
		DNS: DNS{
			Listen:              loopback(5335),
			Upstreams:           defaultUpstreams(),
			CacheSize:           8 << 20,
			ServeStale:          Span(24 * time.Hour),
			RebindingProtection: true,
		},
		Proxy: Proxy{Listen: loopback(3128), ConnectPorts: []uint16{443}, MaxConnections: 16384, IdleTimeout: time.Hour},
		Pages: Pages{Listen: loopback(8080)},
		Admin: defaultAdmin(),
		Lists: []List{{
			Name:     "phishdestroy",
			Source:   "https://raw.githubusercontent.com/phishdestroy/destroylist/main/rootlist/formats/primary_active/domains.txt",
			Category: CategoryPhishing, Refresh: 30 * time.Minute, Action: ListBlock,
		}, {
			Name:     "cert-polska",
			Source:   "https://hole.cert.pl/domains/v2/domains.txt",
			Category: CategoryPhishing, Refresh: 5 * time.Minute, Action: ListBlock,
		}},
		Intercept: defaultIntercept(),
	}
}

// defaultPolicy is what the policy "default" inherits.
func defaultPolicy(lists []string) Policy {
	return Policy{
		Mode:        Enforce,
		Lists:       lists,
		BlockAt:     0.0001,
		WarnAt:      0.001,
		ContinueFor: Span(time.Hour),
		BlockAnswer: AnswerNXDomain,
		StopBypass:  true,
		LookBack:    defaultLookBack,
	}
}

// defaulter is an entry of a list whose keys have defaults.
type defaulter interface{ setDefaults() }

func (l *List) setDefaults() { l.Refresh, l.Action = time.Hour, ListBlock }

func (n *Network) setDefaults() { n.Policy = DefaultPolicy }

func (p *Period) setDefaults() { p.Days = daysBetween(time.Sunday, time.Saturday) }

// defaultUpstreams are independent, encrypted and validating, and their
// certificates carry their addresses, so they need no bootstrap.
func defaultUpstreams() []Upstream {
	return []Upstream{
		{Transport: TLS, Addr: netip.MustParseAddr("9.9.9.9"), Host: "9.9.9.9", Port: 853},
		{Transport: HTTPS, Addr: netip.MustParseAddr("1.1.1.1"), Host: "1.1.1.1", Port: 443, Path: standardDoHPath},
	}
}

var loopbackAddr = netip.AddrFrom4([4]byte{127, 0, 0, 1})

func loopback(port uint16) []netip.AddrPort {
	return []netip.AddrPort{netip.AddrPortFrom(loopbackAddr, port)}
}

func defaultStateDir(userID int, system string) string {
	const systemWide = "/var/lib/phishguard"
	if userID == 0 {
		return systemWide
	}
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "phishguard")
	}
	findBase, below := os.UserHomeDir, ".local/state/phishguard"
	if system == "windows" || system == "darwin" {
		findBase, below = os.UserConfigDir, "phishguard"
	}
	base, err := findBase()
	if err != nil {
		return systemWide // a service account, which has no home
	}
	return filepath.Join(base, below)
}

package config

import (
	"net/netip"

	"phishguard/internal/domain"
)

// DNS configures the resolver.
type DNS struct {
	Listen      []netip.AddrPort `mapstructure:"listen" config:"udp,tcp"`
	TLSListen   []netip.AddrPort `mapstructure:"tls_listen" config:"tcp"`
	HTTPSListen []netip.AddrPort `mapstructure:"https_listen" config:"tcp"`
	QUICListen  []netip.AddrPort `mapstructure:"quic_listen" config:"udp"`
	// Certificate and Key are the PEM files of the three encrypted listeners.
	Certificate string `mapstructure:"certificate" config:"file"`
	Key         string `mapstructure:"key" config:"file,secret"`
	// ServerName is the name of those listeners. A label before it is a client id.
	ServerName domain.Name `mapstructure:"server_name"`

	Upstreams []Upstream `mapstructure:"upstreams" config:"secret"`
	// Bootstrap resolves upstreams that are given by name. Each has an Addr, and
	// if any upstream needs one, there is one.
	Bootstrap []Upstream `mapstructure:"bootstrap" config:"secret"`
	Forward   []Forward  `mapstructure:"forward"`
	// Records are local records, each a line of a zone file or of a hosts file.
	Records []string `mapstructure:"records" config:"adds"`
	// SearchDomains are the LAN's own suffixes.
	SearchDomains []domain.Name `mapstructure:"search_domains"`

	CacheSize  ByteSize `mapstructure:"cache_size"`
	ServeStale Span     `mapstructure:"serve_stale"`

	RebindingProtection bool          `mapstructure:"rebinding_protection"`
	RebindingExcept     []domain.Name `mapstructure:"rebinding_except"`
	// TrustedForwarders may name the real client in EDNS options.
	TrustedForwarders []netip.Prefix `mapstructure:"trusted_forwarders"`
}

// Forward sends the queries for some zones to servers of their own.
type Forward struct {
	Zones []domain.Name `mapstructure:"zones"`
	// Networks stand for their reverse zones.
	Networks  []netip.Prefix `mapstructure:"networks"`
	Upstreams []Upstream     `mapstructure:"upstreams" config:"secret"`
}

// Transport is a way to reach an upstream, named as its URL scheme.
type Transport string

// The transports.
const (
	UDP   Transport = "udp"
	TCP   Transport = "tcp"
	TLS   Transport = "tls"
	HTTPS Transport = "https"
	QUIC  Transport = "quic"
)

// Upstream is a resolver that queries are passed to.
type Upstream struct {
	Transport Transport
	// Addr is where to connect. It is zero if Host is a name to look up first.
	Addr netip.Addr
	// Host is the name or address that the certificate must carry.
	// "tls://9.9.9.9#dns.quad9.net" gives both Addr and Host.
	Host string
	Port uint16
	Path string // for HTTPS only
}

// ByteSize is a size such as "8MiB", in bytes.
type ByteSize int64

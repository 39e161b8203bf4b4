package config

import (
	"errors"
	"log/slog"
	"net/netip"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Log says how the daemon writes its own log, and what it keeps of verdicts.
type Log struct {
	Level  slog.Level `mapstructure:"level"`
	Format LogFormat  `mapstructure:"format"`
	// MaxAge is 0 where no verdict may reach the disk.
	MaxAge      Span     `mapstructure:"max_age"`
	MaxSize     ByteSize `mapstructure:"max_size"`
	Queries     bool     `mapstructure:"queries"`
	MaskClients bool     `mapstructure:"mask_clients"`
	Syslog      Syslog   `mapstructure:"syslog"`
}

// Admin says where the admin's endpoints are served, and to whom.
type Admin struct {
	Listen []netip.AddrPort `mapstructure:"listen" config:"tcp"`
	// Hosts are the names and addresses, beyond the gateway's own, that a request's Host may have.
	Hosts       []Rule   `mapstructure:"hosts"`
	TLS         TLSUse   `mapstructure:"tls"`
	Certificate string   `mapstructure:"certificate" config:"file"`
	Key         string   `mapstructure:"key" config:"file"`
	Password    string   `mapstructure:"password" config:"secret" json:"-"`
	Leases      []string `mapstructure:"leases" config:"path"`
}

// TLSUse is which connections to the admin listener use TLS.
type TLSUse string

// The uses of TLS.
const (
	TLSRemote TLSUse = "remote"
	TLSAlways TLSUse = "always"
	TLSNever  TLSUse = "never"
)

// Applies reports whether a connection to the local address uses TLS.
func (t TLSUse) Applies(local netip.Addr) bool {
	return t == TLSAlways || t == TLSRemote && !local.IsLoopback()
}

// Device names a device by its addresses and MACs.
type Device struct {
	Name    string   `mapstructure:"name" config:"required"`
	Clients []Client `mapstructure:"clients" config:"required,secret"`
}

// LookBack bounds the history of visits to unknown sites.
type LookBack struct {
	Memory ByteSize `mapstructure:"memory"`
	Save   bool     `mapstructure:"save"`
}

// Alert is one webhook.
type Alert struct {
	URL     string      `mapstructure:"url" config:"required,short,secret" json:"-"`
	Format  AlertFormat `mapstructure:"format"`
	Events  []AlertKind `mapstructure:"events"`
	Headers []string    `mapstructure:"headers" config:"secret" json:"-"`
}

// AlertFormat is the shape of a webhook's requests.
type AlertFormat string

// The alert formats.
const (
	AlertJSON  AlertFormat = "json"
	AlertSlack AlertFormat = "slack"
	AlertNtfy  AlertFormat = "ntfy"
)

// AlertKind is what an alert is about.
type AlertKind string

// The kinds of alert.
const (
	AlertThreat    AlertKind = "threat"
	AlertContinue  AlertKind = "continue"
	AlertIncident  AlertKind = "incident"
	AlertStaleList AlertKind = "stale_list"
	AlertReport    AlertKind = "report"
)

var alertKinds = []AlertKind{AlertThreat, AlertContinue, AlertIncident, AlertStaleList, AlertReport}

func (a *Alert) setDefaults() { a.Format, a.Events = AlertJSON, alertKinds }

// Fleet names the Valkey or Redis server through which gateways act as one.
type Fleet struct {
	// Store is a redis:// or rediss:// URL, or empty for a gateway on its own.
	Store    StoreURL `mapstructure:"store" config:"secret" json:"-"`
	Password string   `mapstructure:"password" config:"secret" json:"-"`
	CA       string   `mapstructure:"ca" config:"file"`
	Name     string   `mapstructure:"name"`
}

// StoreURL is the address of a Valkey or Redis server.
type StoreURL string

// URL returns the address in parts.
func (s StoreURL) URL() *url.URL {
	parsed, _ := url.Parse(string(s)) // it was checked on its way in
	return parsed
}

func parseStoreURL(text string) (StoreURL, error) {
	if !strings.Contains(text, "://") {
		text = "redis://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || strings.Trim(parsed.Path, "/0123456789") != "" {
		return "", errMalformed
	}
	if parsed.Scheme = strings.Replace(parsed.Scheme, "valkey", "redis", 1); parsed.Scheme != "redis" && parsed.Scheme != "rediss" {
		return "", errMalformed
	}
	return StoreURL(parsed.String()), nil
}

// Syslog is where a syslog server listens. The zero value is none.
type Syslog struct {
	Network string // udp, tcp, tls or unixgram
	Address string
}

func parseSyslog(text string) (Syslog, error) {
	if isOff(text) {
		return Syslog{}, nil
	}
	if strings.HasPrefix(text, "/") {
		return Syslog{"unixgram", text}, nil
	}
	if !strings.Contains(text, "://") {
		text = "udp://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" {
		return Syslog{}, errMalformed
	}
	port, known := map[string]string{"udp": "514", "tcp": "514", "tls": "6514"}[parsed.Scheme]
	if !known {
		return Syslog{}, errMalformed
	}
	if parsed.Port() == "" {
		return Syslog{parsed.Scheme, parsed.Host + ":" + port}, nil
	}
	_, err = parsePort(parsed.Port())
	return Syslog{parsed.Scheme, parsed.Host}, err
}

func init() {
	scalars[reflect.TypeFor[TLSUse]()] = oneOf(TLSRemote, TLSAlways, TLSNever)
	scalars[reflect.TypeFor[AlertFormat]()] = oneOf(AlertJSON, AlertSlack, AlertNtfy)
	scalars[reflect.TypeFor[AlertKind]()] = oneOf(alertKinds...)
	scalars[reflect.TypeFor[StoreURL]()] = reads("an address such as 10.0.0.5:6379, or rediss://store.example:6379 for TLS", parseStoreURL)
	scalars[reflect.TypeFor[Syslog]()] = reads("a server such as udp://10.0.0.5, tcp://10.0.0.5:514 or tls://logs.example, or /dev/log", parseSyslog)
}

const defaultLookBack = Span(3 * 24 * time.Hour)

func defaultLog() Log {
	return Log{Level: slog.LevelInfo, Format: LogJSON, MaxAge: Span(30 * 24 * time.Hour), MaxSize: 16 << 20}
}

func defaultAdmin() Admin {
	return Admin{Listen: loopback(8053), TLS: TLSRemote, Leases: []string{"/tmp/dhcp.leases", "/var/lib/misc/dnsmasq.leases"}}
}

// isForGuests tells the policies that keep no history unless they ask for it.
func isForGuests(policy string) bool { return strings.Contains(strings.ToLower(policy), "guest") }

const minPasswordLength = 12

func (l *loader) checkOperations(cfg *Config) {
	if (cfg.Admin.Certificate == "") != (cfg.Admin.Key == "") && l.usable("admin.certificate") && l.usable("admin.key") {
		l.refuse("admin.certificate", "and admin.key go together; give both, or neither for a self-signed certificate")
	}
	if length := len([]rune(cfg.Admin.Password)); length > 0 && length < minPasswordLength {
		l.refuse("admin.password", "is too short; use %d characters or more, or remove it and log in with the token", minPasswordLength)
	}
	for i, device := range cfg.Devices {
		if slices.ContainsFunc(device.Clients, func(c Client) bool { return c.ID != "" || c.Prefix.IsValid() && !c.Prefix.IsSingleIP() }) {
			l.refuse(itemKey("devices", i)+".clients", "has a range or an id; write the device's own addresses and MACs")
		}
	}
	for i, alert := range cfg.Alerts {
		key := itemKey("alerts", i)
		if parsed, err := url.Parse(alert.URL); alert.URL != "" && (err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https") {
			l.refuse(key+".url", "is not valid; write the webhook's whole https:// or http:// address")
		}
		l.checkHeaders(key, alert.Headers)
	}
}

// ParseDuration reads a length of time as the file takes it, such as 90s or 7d.
func ParseDuration(text string) (time.Duration, error) {
	return parseAlone[time.Duration](text)
}

// ParseBudget reads a threshold as the file takes it.
func ParseBudget(text string) (Budget, error) { return parseAlone[Budget](text) }

// ParseClient reads an entry of clients.
func ParseClient(text string) (Client, error) { return parseAlone[Client](text) }

func parseAlone[T any](text string) (T, error) {
	kind := scalarFor(reflect.TypeFor[T]())
	parsed, err := kind.parse(text)
	if errors.Is(err, errMalformed) {
		err = errors.New("write " + kind.wanted)
	}
	return parsed.(T), err
}

// Covers reports whether r applies to everything that other does. A URL covers only itself.
func (r Rule) Covers(other Rule) bool {
	name, prefix := other.Name, other.Prefix
	if other.URL != nil {
		name, prefix = other.URL.Name, netip.PrefixFrom(other.URL.Addr, other.URL.Addr.BitLen())
	}
	return r.String() == other.String() || r.Name != "" && name.Under(r.Name) ||
		r.Prefix.Contains(prefix.Addr()) && r.Prefix.Bits() <= prefix.Bits()
}

// LocksAllOf reports whether a locked_block entry covers everything that rule does.
func (p *Policy) LocksAllOf(rule Rule) bool {
	return slices.ContainsFunc(p.LockedBlock, func(locked Rule) bool { return locked.Covers(rule) })
}

package config

import (
	"net/netip"
	"time"

	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

// DefaultPolicy is the name of the policy for clients that no network names.
const DefaultPolicy = "default"

// Policy is a set of rules, with everything that it inherits filled in.
type Policy struct {
	Name    string `mapstructure:"name" config:"required"`
	Extends string `mapstructure:"extends"`
	Mode    Mode   `mapstructure:"mode"`
	// Lists names every list that applies.
	Lists []string `mapstructure:"lists"`
	Allow []Rule   `mapstructure:"allow" config:"adds"`
	Block []Rule   `mapstructure:"block" config:"adds"`
	// LockedBlock blocks too, and no override or pause lifts it.
	LockedBlock []Rule `mapstructure:"locked_block" config:"adds"`
	// LookBack is how long visits to unknown sites are remembered.
	LookBack    Span        `mapstructure:"look_back"`
	BlockAt     Budget      `mapstructure:"block_at"`
	WarnAt      Budget      `mapstructure:"warn_at"`
	ContinueFor Span        `mapstructure:"continue_for"`
	BlockAnswer BlockAnswer `mapstructure:"block_answer"`
	// StopBypass answers the DoH canary, iCloud Private Relay and resolver
	// discovery names locally, so that devices stay behind the filter.
	StopBypass    bool          `mapstructure:"stop_bypass"`
	InspectHTTPS  bool          `mapstructure:"inspect_https"`
	InspectExcept []domain.Name `mapstructure:"inspect_except" config:"adds"`
	// TrustsCA is whether the devices trust the gateway's CA. Left out, it is
	// the same as InspectHTTPS.
	TrustsCA bool `mapstructure:"trusts_ca"`
}

// Mode is whether verdicts are carried out or only logged.
type Mode string

// The modes.
const (
	Enforce Mode = "enforce"
	Monitor Mode = "monitor"
)

// BlockAnswer is what DNS answers for a blocked name.
type BlockAnswer string

// The block answers.
const (
	AnswerNXDomain BlockAnswer = "nxdomain"
	AnswerNull     BlockAnswer = "null"
	AnswerPage     BlockAnswer = "page"
)

// Budget is the share of honest, unknown sites that a threshold may stop.
// It is 0 where the file says "off".
type Budget float64

// Span is a length of time. It is 0 where the file says "off".
type Span time.Duration

// Rule is one entry of allow or block. Exactly one of Name, Prefix and URL is set.
type Rule struct {
	Name   domain.Name  // covers its subdomains
	Prefix netip.Prefix // masked; one address has all its bits
	URL    *weburl.URL  // covers everything below its path
}

// Network gives a policy to a set of clients.
type Network struct {
	Name    string   `mapstructure:"name"`
	Clients []Client `mapstructure:"clients" config:"required,secret"`
	Policy  string   `mapstructure:"policy"`
	// Schedule gives other policies at certain times. The first match wins.
	Schedule []Period `mapstructure:"schedule"`
}

// MAC is a hardware address. The zero value stands for none.
type MAC [6]byte

// Client is one entry of a network's clients. Exactly one field is set.
type Client struct {
	Prefix netip.Prefix // masked; one address has all its bits
	MAC    MAC
	ID     string // written "id:<secret>"; a lower-case DNS label
}

// Period is a part of the week. If To is not after From, it runs past
// midnight into the day after each of Days.
type Period struct {
	Days   []time.Weekday `mapstructure:"days"` // left out: all seven
	From   TimeOfDay      `mapstructure:"from"`
	To     TimeOfDay      `mapstructure:"to"`
	Policy string         `mapstructure:"policy" config:"required"`
}

// TimeOfDay is a time such as "08:30", in minutes after midnight.
type TimeOfDay int

// Protected is a name whose lookalikes are flagged. It is written as the name
// alone, or as a mapping that also lists its owner's other domains.
type Protected struct {
	Name domain.Name   `mapstructure:"name" config:"required,short"`
	Also []domain.Name `mapstructure:"also"`
}

package config

import (
	"strings"
	"time"
)

// CategoryPhishing marks a list whose hits are threats.
const CategoryPhishing = "phishing"

// List is one blocklist, from a file or a feed.
type List struct {
	Name string `mapstructure:"name"`
	// Source is an http or https URL, which may hold a key, or an absolute path.
	Source string `mapstructure:"source" config:"required,file,feed,secret"`
	// Headers are sent with each download, each as "Name: value".
	Headers  []string      `mapstructure:"headers" config:"secret"`
	Category string        `mapstructure:"category"`
	Refresh  time.Duration `mapstructure:"refresh"`
	Action   ListAction    `mapstructure:"action"`
	// Subdomains is nil when left out, which leaves it to the list's format.
	Subdomains    *bool `mapstructure:"subdomains"`
	AllowSuffixes bool  `mapstructure:"allow_suffixes"`
}

// ListAction is what a hit on a list leads to.
type ListAction string

// The list actions.
const (
	ListBlock ListAction = "block"
	ListWarn  ListAction = "warn"
)

// IsFeed reports whether the list is downloaded.
func (l *List) IsFeed() bool {
	scheme, _, _ := strings.Cut(l.Source, "://")
	return strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")
}

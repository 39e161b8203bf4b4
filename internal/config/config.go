// Package config owns the configuration: its schema, its defaults, and reading
// it strictly from YAML files and the environment. A loaded Config is complete,
// checked and never changed again.
package config

import (
	"net/netip"
	"time"
)

// Config is the whole configuration, with defaults and inheritance applied and
// every path made absolute.
type Config struct {
	StateDir string `mapstructure:"state_dir" config:"path"`
	// CacheDir holds what can be lost: feeds and logs. Left out, it is StateDir.
	CacheDir string `mapstructure:"cache_dir" config:"path"`
	// Timezone is the zone of the networks' schedules. It is never nil.
	Timezone *time.Location `mapstructure:"timezone"`
	// Model is a model file to use in place of the embedded one.
	Model     string      `mapstructure:"model" config:"file"`
	Log       Log         `mapstructure:"log"`
	DNS       DNS         `mapstructure:"dns"`
	Proxy     Proxy       `mapstructure:"proxy"`
	Pages     Pages       `mapstructure:"pages"`
	Admin     Admin       `mapstructure:"admin"`
	Lists     []List      `mapstructure:"lists" config:"adds"`
	Protect   []Protected `mapstructure:"protect" config:"adds"`
	Policies  []Policy    `mapstructure:"policies" config:"adds"` // the first is "default"
	Networks  []Network   `mapstructure:"networks" config:"adds"`
	Intercept Intercept   `mapstructure:"intercept"`
	Evidence  Evidence    `mapstructure:"evidence"`
	Devices   []Device    `mapstructure:"devices" config:"adds"`
	LookBack  LookBack    `mapstructure:"look_back"`
	Alerts    []Alert     `mapstructure:"alerts" config:"adds"`
	Fleet     Fleet       `mapstructure:"fleet"`
}

// LogFormat is the encoding of log lines.
type LogFormat string

// The log formats.
const (
	LogJSON LogFormat = "json"
	LogText LogFormat = "text"
)

// Pages says where the block and warning pages are served.
type Pages struct {
	Listen []netip.AddrPort `mapstructure:"listen" config:"tcp"`
	// TLSListen is nil when left out, which means port 443 beside each port 80
	// in Listen, if it is free.
	TLSListen []netip.AddrPort `mapstructure:"tls_listen" config:"tcp"`
	// Address is where DNS warnings point. It is nil when left out, which means
	// the addresses that listen on port 80.
	Address []netip.Addr `mapstructure:"address"`
}

package config

import (
	"net/netip"
	"time"
)

// Proxy configures the web proxy.
type Proxy struct {
	Listen []netip.AddrPort `mapstructure:"listen" config:"tcp"`
	// TransparentListen takes connections that a firewall redirects from ports 80 and 443.
	TransparentListen []netip.AddrPort `mapstructure:"transparent_listen" config:"tcp"`
	ConnectPorts      []uint16         `mapstructure:"connect_ports"`
	AllowDestinations []netip.Prefix   `mapstructure:"allow_destinations"`
	// MaxConnections bounds the connections of all clients together.
	MaxConnections int           `mapstructure:"max_connections"`
	IdleTimeout    time.Duration `mapstructure:"idle_timeout"`
}

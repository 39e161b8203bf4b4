// Package policy owns the one decision that DNS, the proxy and the command line
// share: who is asking, which rules apply, and what happens to the request.
// It does no I/O and knows neither DNS nor HTTP.
package policy

import (
	"net/netip"
	"slices"
	"strings"

	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

// Client is who is asking. MAC and ID are zero where they are not known.
type Client struct {
	Addr netip.Addr
	MAC  config.MAC
	ID   string
}

// Device returns the client's steadiest identity alone, so that a device is
// the same one over IPv4 and IPv6.
func (c Client) Device() Client {
	switch {
	case c.ID != "":
		return Client{ID: c.ID}
	case c.MAC != config.MAC{}:
		return Client{MAC: c.MAC}
	}
	return Client{Addr: c.Addr}
}

// Request is what a client wants to reach. Its names and slices may be
// borrowed from a packet buffer, so whoever keeps it past a call clones it.
type Request struct {
	Client Client
	Host   weburl.Host
	// URL is set where the whole URL is known. Its host is Host.
	URL *weburl.URL
	// Unscored keeps the classifier out, for DNS queries that lead to no connection.
	Unscored bool
	// Aliases and Addrs are what the host resolved to, once that is known: the
	// CNAME targets in order, and the addresses.
	Aliases []domain.Name
	Addrs   []netip.Addr
	// Seen is set once the host has answered with something that speaks against it.
	Seen *Seen
}

// hops counts the aliases and addresses.
func (r *Request) hops() int { return len(r.Aliases) + len(r.Addrs) }

// hop returns one of the aliases or, after those, of the addresses.
func (r *Request) hop(index int) weburl.Host {
	if index < len(r.Aliases) {
		return weburl.Host{Name: r.Aliases[index]}
	}
	return weburl.Host{Addr: r.Addrs[index-len(r.Aliases)].Unmap()}
}

// Clone returns a request that shares no memory with r.
func (r *Request) Clone() Request {
	clone := Request{Client: r.Client, Host: r.Host, Unscored: r.Unscored, Seen: r.Seen, Addrs: slices.Clone(r.Addrs)}
	clone.Host.Name = r.Host.Name.Clone()
	for _, alias := range r.Aliases {
		clone.Aliases = append(clone.Aliases, alias.Clone())
	}
	if r.URL != nil {
		url := *r.URL
		url.Host, url.Path, url.Query = clone.Host, strings.Clone(url.Path), strings.Clone(url.Query)
		clone.URL = &url
	}
	return clone
}

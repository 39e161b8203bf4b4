// Package blocklist reads blocklists and matches against them.
package blocklist

import (
	"bufio"
	"io"
	"net/netip"

	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

type Sites interface {
	WellKnown(domain.Name) bool
	Essential(n domain.Name, withSubdomains bool) bool
}

type List struct {
	Name, Category string
	Warn           bool
	Entries        int
	names          map[domain.Name]bool
}

func Read(r io.Reader, settings config.List, _ Sites) (*List, error) {
	l := &List{Name: settings.Name, Category: settings.Category, Warn: settings.Action == config.ListWarn, names: map[domain.Name]bool{}}
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		if name, err := domain.Parse(lines.Text()); err == nil {
			l.names[name] = true
		}
	}
	l.Entries = len(l.names)
	return l, lines.Err()
}

type Group struct{ lists []*List }

func NewGroup(lists []*List) Group { return Group{lists} }

type Match struct {
	List  *List
	Entry domain.Name
}

func (g *Group) MatchName(n domain.Name) Match {
	for _, l := range g.lists {
		for suffix := range n.Suffixes() {
			if l.names[suffix] {
				return Match{l, suffix}
			}
		}
	}
	return Match{}
}
func (g *Group) MatchAddr(netip.Addr) Match { return Match{} }
func (g *Group) MatchURL(*weburl.URL) Match { return Match{} }
func (g *Group) HasURLsOn(weburl.Host) bool { return false }

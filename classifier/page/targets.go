package page

import (
	"bytes"

	"phishguard/classifier/features"
	"phishguard/internal/domain"
)

// Real pages refer to a few dozen sites. Those past these bounds go uncounted.
const (
	maxSites = 256
	maxHosts = 1024
)

// target is where an address in a page leads.
type target struct {
	kind targetKind
	// to is set for onWeb.
	to *references
}

type targetKind uint8

const (
	// elsewhere is data, another scheme, an IP address or a site past the bounds.
	elsewhere targetKind = iota
	nowhere
	onWeb
	toMail
	toBot
)

// locate returns where an address leads, and what follows its host.
func (s *scanner) locate(address []byte) (where target, path []byte) {
	address = bytes.TrimSpace(address)
	rest := address
	switch {
	case len(address) == 0, address[0] == '#':
		return target{kind: nowhere}, nil
	case hasPrefixFold(address, "https:"):
		rest = address[len("https:"):]
	case hasPrefixFold(address, "http:"):
		rest = address[len("http:"):]
	case hasPrefixFold(address, "javascript:"), hasPrefixFold(address, "about:"), hasPrefixFold(address, "file:"):
		return target{kind: nowhere}, nil
	case hasPrefixFold(address, "mailto:"):
		return target{kind: toMail}, address
	case hasScheme(address):
		return target{}, nil
	}
	rest, absolute := bytes.CutPrefix(rest, []byte("//"))
	if !absolute {
		return target{onWeb, &s.relative}, rest
	}
	length := hostLength(rest)
	if to := s.siteOf(rest[:length]); to != nil {
		return target{onWeb, to}, rest[length:]
	}
	return target{}, nil
}

func hasScheme(address []byte) bool {
	for _, b := range address {
		if !isLetter(b) {
			return b == ':'
		}
	}
	return false
}

func isLetter(b byte) bool { return (b|' ')-'a' < 26 }

func isHostByte(b byte) bool { return isLetter(b) || b-'0' < 10 || b == '.' || b == '-' || b == '_' }

func hostLength(text []byte) (length int) {
	for length < len(text) && isHostByte(text[length]) {
		length++
	}
	return length
}

// siteAt returns the counts for the host that text starts with, or nil.
func (s *scanner) siteAt(text []byte) *references { return s.siteOf(text[:hostLength(text)]) }

func (s *scanner) siteOf(host []byte) *references {
	found, seen := s.byHost[string(host)]
	if seen || len(s.byHost) >= maxHosts || len(host) > domain.MaxLength {
		return found
	}
	key := string(host)
	if name, err := domain.Parse(key); err == nil && name.Parent() != "" && isLetter(name[len(name)-1]) {
		site := features.Split(name).Site
		if found = s.bySite[site]; found == nil && len(s.sites) < maxSites {
			found = &references{site: site}
			s.bySite[site], s.sites = found, append(s.sites, found)
		}
	}
	s.byHost[key] = found
	return found
}

// canonical notes an address that the page gives as its own.
func (s *scanner) canonical(address []byte) {
	where, _ := s.locate(address)
	where.to.give(isCanonical)
}

func (r *references) give(role roles) {
	if r != nil {
		r.roles |= role
	}
}

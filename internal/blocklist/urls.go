package blocklist

import (
	"hash/maphash"
	"net/netip"
	"strings"

	"phishguard/internal/blocklist/format"
	"phishguard/internal/domain"
	"phishguard/internal/lan"
	"phishguard/internal/weburl"
)

// anyQuery stands in a key for every query. No real one starts like it.
const anyQuery = "\x00"

// urls holds URL entries. Scheme and port are no part of an entry. An entry's
// Below mark stands for the URLs that have it among their expressions.
type urls struct {
	set   set
	hosts set
}

func hostKey(h weburl.Host) key {
	if h.Addr.IsValid() {
		return rangeKey(netip.PrefixFrom(h.Addr, h.Addr.BitLen()))
	}
	return nameKey(h.Name)
}

// urlKey hashes a URL, less the query parameters that drop picks out.
func urlKey(host key, path, query string, drop func(parameter string) bool) key {
	var hash maphash.Hash
	hash.SetSeed(seed)
	maphash.WriteComparable(&hash, host)
	hash.WriteString(path)
	for parameter := range strings.SplitSeq(strings.TrimPrefix(query, "?"), "&") {
		if parameter != "" && !drop(parameter) {
			_ = hash.WriteByte('?') // never fails
			hash.WriteString(parameter)
		}
	}
	return key(hash.Sum64())
}

// isTracking reports whether a parameter only says how the link travelled.
func isTracking(parameter string) bool {
	name, _, _ := strings.Cut(parameter, "=")
	switch name {
	case "fbclid", "gclid", "msclkid", "mc_cid", "mc_eid", "usp":
		return true
	}
	return strings.HasPrefix(name, "utm_")
}

// isPersonal reports whether a parameter is tracking or an e-mail address,
// which kits put in each victim's link.
func isPersonal(parameter string) bool {
	value := parameter[strings.IndexByte(parameter, '=')+1:]
	user, host, _ := strings.Cut(value, "@")
	return user != "" && strings.Contains(host, ".") && !strings.ContainsAny(value, "/?=") || isTracking(parameter)
}

// isEndpoint reports whether a path is made of plain words, like /watch or
// /profile.php. On a large site it is then the query that picks the page, while
// a path with an id in it is the page, whatever the query.
func isEndpoint(path string) bool {
	return strings.Trim(path, "abcdefghijklmnopqrstuvwxyz/._-") == ""
}

func (b *builder) addURL(rule *format.Rule) {
	u := rule.URL
	if u.Addr.IsValid() && lan.IsPrivate(u.Addr) {
		b.Skip(format.Unsupported)
		return
	}
	named := !u.Addr.IsValid()
	shared := named && (b.sites.WellKnown(u.Name) || u.Name.Split().Site == "")
	isRoot := u.Path == "/" && u.Exact().Query == ""
	if isRoot && named && !shared {
		b.addName(rule, u.Name)
		return
	}
	// On a shared site an e-mail address may be what picks the page, as a payee's does.
	drop := isPersonal
	if shared {
		drop = isTracking
	}
	host := hostKey(u.Host)
	k := urlKey(host, u.Path, u.Query, drop)
	bare := k == urlKey(host, u.Path, "", drop)
	if bare && u.Path == "/" && shared && blocks(rule) && b.putAside(u.Name, false) {
		return
	}
	reach, hostReach := format.Self, format.Self
	switch {
	case isRoot && !named:
		// Never an address entry, since honest sites may share the address.
		reach = format.Tree
	case rule.Beneath && (!shared || !b.phishing):
		reach, hostReach = format.Tree, format.Tree
	case bare && u.Path != "/" && (!shared || !isEndpoint(u.Path)):
		k = urlKey(host, u.Path, anyQuery, drop)
	}
	b.put(&b.list.urls.set, k, rule, reach)
	if blocks(rule) {
		b.list.urls.hosts.add(host, marksOf(rankBlock, hostReach))
	}
}

func (s *urls) areOn(h weburl.Host) bool {
	return s.hosts.marks(hostKey(h)) != 0 || s.areAbove(h.Name)
}

func (s *urls) areAbove(n domain.Name) bool {
	for parent := range n.Parent().Suffixes() {
		if s.hosts.marks(nameKey(parent)).below() != 0 {
			return true
		}
	}
	return false
}

func (s *urls) rank(u *weburl.URL) ranks {
	if !s.areOn(u.Host) {
		return 0
	}
	host := hostKey(u.Host)
	seen := s.set.marks(urlKey(host, u.Path, u.Query, isTracking)).self() |
		s.set.marks(urlKey(host, u.Path, u.Query, isPersonal)).self() |
		s.set.marks(urlKey(host, u.Path, anyQuery, isTracking)).self()
	if u.Addr.IsValid() {
		return seen | s.set.marks(urlKey(host, "/", "", isTracking)).below()
	}
	if s.hosts.marks(host).below() != 0 || s.areAbove(u.Name) {
		for e := range u.Expressions() {
			seen |= s.set.marks(urlKey(nameKey(domain.Name(e.Host)), e.Path, e.Query, isPersonal)).below()
		}
	}
	return seen
}

package blocklist

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"phishguard/internal/blocklist/format"
	"phishguard/internal/config"
	"phishguard/internal/domain"
)

const (
	// maxRules bounds a list's memory. It leaves room for ten million names in a
	// zone, where each takes two rules.
	maxRules = 25_000_000
	// maxCancels bounds the $badfilter rules, which are held until the list ends.
	maxCancels       = 100_000
	maxSetAsideNames = 20
)

var errTooManyRules = fmt.Errorf("it has more than %d million rules; use a smaller list", maxRules/1_000_000)

// Read reads a plain or gzipped list in any known format. Lines that cannot be
// used are counted, but a list in which nothing is understood is an error.
func Read(r io.Reader, settings config.List, sites Sites) (*List, error) {
	list := &List{Name: settings.Name, Category: settings.Category, Warn: settings.Action == config.ListWarn}
	b := &builder{list: list, sites: sites, allowSuffixes: settings.AllowSuffixes, phishing: list.Phishing()}
	var sink interface {
		format.Sink
		finish()
	} = b
	if settings.Category == config.CategoryNewDomains {
		sink = &recentBuilder{builder: b}
	}
	if err := format.Read(r, settings.Subdomains, sink); err != nil {
		return nil, err
	}
	sink.finish()
	if list.Entries+list.SetAside+list.Skipped[format.Suffix]+b.cancelCount == 0 && list.Skipped.Total() > 0 {
		return nil, fmt.Errorf("no line of it can be used (%s); check that it is a blocklist with one entry a line", list.Skipped)
	}
	return list, nil
}

// builder is the format.Sink that decides what each rule may block.
type builder struct {
	list          *List
	sites         Sites
	allowSuffixes bool
	phishing      bool

	rules       int
	setAside    set
	patterns    patternBuilder
	cancels     []cancellation
	cancelCount int
}

// cancellation is a $badfilter rule, which may come before or after its twin.
type cancellation struct {
	set   *set
	key   key
	rank  ranks
	marks marks
}

func (b *builder) Skip(cause format.Cause) { b.list.Skipped[cause]++ }

func (b *builder) Add(rule *format.Rule) error {
	if b.rules++; b.rules > maxRules {
		return errTooManyRules
	}
	if rule.Cancels {
		if b.cancelCount++; b.cancelCount > maxCancels {
			b.Skip(format.OverLimit)
			return nil
		}
	}
	b.list.zoned = b.list.zoned || rule.Zoned
	switch {
	case rule.Name != "":
		b.addName(rule, rule.Name)
	case rule.Prefix.IsValid():
		b.addRange(rule)
	case rule.URL != nil:
		b.addURL(rule)
	default:
		b.addPattern(rule)
	}
	return nil
}

func blocks(rule *format.Rule) bool { return !rule.Exception && !rule.Cancels }

func (b *builder) addName(rule *format.Rule, name domain.Name) {
	switch {
	case blocks(rule) && !b.mayBlock(name, rule.Reach):
	case rule.Unless != nil:
		b.addConditionalName(rule)
	default:
		b.put(&b.list.names, nameKey(name), rule, rule.Reach)
	}
}

// mayBlock counts the name as skipped or set aside if the list may not block it.
func (b *builder) mayBlock(name domain.Name, reach format.Reach) bool {
	switch {
	case b.allowSuffixes:
	case isPublicSuffix(name):
		b.Skip(format.Suffix)
		return false
	case name.Parent() == "":
		b.Skip(format.Malformed) // a lone word
		return false
	}
	return !b.putAside(name, reach&format.Below != 0)
}

// isPublicSuffix reports whether a registry hands out the names under name. A
// hosting platform does not count: an ordinary list may block one.
func isPublicSuffix(name domain.Name) bool {
	// Asking the suffix list is a large part of the cost of a line, and only
	// countries and a few old registries have suffixes below their own.
	if dot := strings.LastIndexByte(string(name), '.'); dot >= 0 {
		top := string(name[dot+1:])
		if len(top) > 2 && !strings.HasPrefix(top, "xn--") && !slices.Contains([]string{"aero", "arpa", "int", "pro"}, top) {
			return false
		}
	}
	return name.IsRegistrySuffix()
}

// putAside reports whether name is essential to users and this list is one
// that may not block it.
func (b *builder) putAside(name domain.Name, withSubdomains bool) bool {
	if !b.phishing || !b.sites.Essential(name, withSubdomains) {
		return false
	}
	b.setAside.add(nameKey(name), 0)
	if names := b.list.SetAsideNames; len(names) < maxSetAsideNames && !slices.Contains(names, name) {
		b.list.SetAsideNames = append(b.list.SetAsideNames, name.Clone())
	}
	return true
}

func (b *builder) put(s *set, k key, rule *format.Rule, reach format.Reach) {
	rank := rankOf(rule)
	if rule.Cancels {
		b.cancels = append(b.cancels, cancellation{s, k, rank, marksOf(rank, reach)})
	} else {
		s.add(k, marksOf(rank, reach))
	}
}

func (b *builder) finish() {
	l := b.list
	for _, s := range []*set{&l.names, &l.ranges.set, &l.urls.set, &l.urls.hosts, &b.setAside} {
		s.seal()
	}
	l.patterns = b.patterns.finish()
	if b.phishing && l.patterns.count > 0 {
		l.patterns.spare = b.sites
	}
	l.SetAside = b.setAside.size
	l.Entries = l.names.size + l.ranges.set.size + l.urls.set.size + l.patterns.count
	for _, c := range b.cancels {
		entry := c.set.find(c.key)
		if entry != nil && marks(*entry)&marksOf(c.rank, format.Tree) == c.marks {
			if *entry &^= uint64(c.marks); marks(*entry) == 0 {
				l.Entries--
			}
		}
	}
}

package firewall

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/nftables"
	"github.com/google/nftables/binaryutil"
	"go4.org/netipx"

	"phishguard/internal/config"
)

const (
	// sparedFor is how long the firewall may lag behind an override that has ended.
	sparedFor = time.Minute
	// sourceMemory is how long a quiet address keeps its limit and its counts.
	sourceMemory = 30 * time.Second
	// timedSetSize bounds the sets that grow with the traffic.
	timedSetSize = 16384
)

var kernelTable = &nftables.Table{Name: TableName, Family: nftables.TableFamilyINet}

// table is the sets and chains of the table, ready to be shown or installed.
type table struct {
	sets   []*set
	chains []*chain
}

type set struct {
	nftables.Set
	// texts and elements are for names and MACs. Ranges can be many, and are
	// converted as they are used.
	texts    []string
	elements []nftables.SetElement
	ranges   []netipx.IPRange
}

type chain struct {
	nftables.Chain
	purpose string
	rules   []rule
}

type rule []term

func (t *table) set(settings nftables.Set) *set {
	settings.Table = kernelTable
	t.sets = append(t.sets, &set{Set: settings})
	return t.sets[len(t.sets)-1]
}

func (t *table) addInterfaces(name string, interfaces []string) *set {
	s := t.set(nftables.Set{Name: name, KeyType: nftables.TypeIFName, KeyByteOrder: binaryutil.NativeEndian})
	s.elements = interfaceElements(interfaces)
	for _, name := range interfaces {
		s.texts = append(s.texts, strconv.Quote(name))
	}
	return s
}

func interfaceElements(interfaces []string) (elements []nftables.SetElement) {
	for _, name := range interfaces {
		elements = append(elements, nftables.SetElement{Key: interfaceBytes(name)})
	}
	return elements
}

// addLAN adds the set that every rule depends on. Its elements are the lease.
func (t *table) addLAN(interfaces []string, failClosed bool) {
	if s := t.addInterfaces(lanSet, interfaces); !failClosed {
		s.HasTimeout, s.Timeout = true, Lease
	}
}

func (t *table) addMACs(name string, macs []config.MAC) {
	s := t.set(nftables.Set{Name: name, KeyType: nftables.TypeEtherAddr, KeyByteOrder: binaryutil.BigEndian})
	for _, mac := range macs {
		s.texts, s.elements = append(s.texts, mac.String()), append(s.elements, nftables.SetElement{Key: mac[:]})
	}
}

// addRanges takes ranges that are in order and do not touch.
func (t *table) addRanges(pair string, ranges []netipx.IPRange) {
	split := slices.IndexFunc(ranges, func(r netipx.IPRange) bool { return r.From().Is6() })
	if split < 0 {
		split = len(ranges)
	}
	for i, half := range [][]netipx.IPRange{ranges[:split], ranges[split:]} {
		t.set(nftables.Set{Name: pair + families[i].version, KeyType: families[i].keyType, Interval: true}).ranges = half
	}
}

func (t *table) addTimedSets() {
	for _, f := range families {
		t.set(nftables.Set{Name: excusedSets + f.version, KeyType: f.keyType, KeyByteOrder: binaryutil.BigEndian})
		for _, pair := range append([]string{rateSets}, countNames...) {
			t.set(nftables.Set{Name: pair + f.version, KeyType: f.keyType, Dynamic: true, HasTimeout: true, Timeout: sourceMemory, Size: timedSetSize})
		}
		t.set(nftables.Set{
			Name: sparedSets + f.version, KeyType: nftables.MustConcatSetType(f.keyType, f.keyType),
			HasTimeout: true, Timeout: sparedFor, Size: timedSetSize,
		})
	}
}

func (t *table) chain(name, purpose string) *chain {
	t.chains = append(t.chains, &chain{Chain: nftables.Chain{Name: name, Table: kernelTable}, purpose: purpose})
	return t.chains[len(t.chains)-1]
}

func (t *table) hook(name, purpose string, hook *nftables.ChainHook, priority nftables.ChainPriority) *chain {
	c := t.chain(name, purpose)
	c.Type, c.Hooknum, c.Priority = nftables.ChainTypeFilter, hook, &priority
	return c
}

func (t *table) natHook(name, purpose string, hook *nftables.ChainHook, priority nftables.ChainPriority) *chain {
	c := t.hook(name, purpose, hook, priority)
	c.Type = nftables.ChainTypeNAT
	return c
}

func (c *chain) add(terms ...term) { c.rules = append(c.rules, terms) }

// addBoth adds a rule for IPv4 and for IPv6.
func (c *chain) addBoth(write func(family) rule) {
	for _, f := range families {
		c.rules = append(c.rules, write(f))
	}
}

// Text returns the table of a plan, as nft reads it.
func Text(p *Plan) (string, error) {
	t := newTable(p)
	var text strings.Builder
	fmt.Fprintf(&text, "table inet %s {\n", TableName)
	for _, s := range t.sets {
		s.write(&text)
	}
	for _, c := range t.chains {
		c.write(&text)
	}
	return text.String() + "}\n", nil
}

func (s *set) write(text *strings.Builder) {
	fmt.Fprintf(text, "\tset %s {\n\t\ttype %s\n", s.Name, s.KeyType.Name)
	switch {
	case s.Interval:
		text.WriteString("\t\tflags interval\n")
	case s.Dynamic:
		text.WriteString("\t\tflags dynamic, timeout\n")
	case s.HasTimeout:
		text.WriteString("\t\tflags timeout\n")
	}
	if s.HasTimeout {
		fmt.Fprintf(text, "\t\ttimeout %s\n", s.Timeout)
	}
	if s.Size > 0 {
		fmt.Fprintf(text, "\t\tsize %d\n", s.Size)
	}
	texts := s.texts
	for _, r := range s.ranges {
		texts = append(texts, rangeText(r))
	}
	var lines []string
	for line := range slices.Chunk(texts, 4) {
		lines = append(lines, strings.Join(line, ", "))
	}
	if len(lines) > 0 {
		fmt.Fprintf(text, "\t\telements = { %s }\n", strings.Join(lines, ",\n\t\t\t"))
	}
	text.WriteString("\t}\n")
}

func rangeText(r netipx.IPRange) string {
	if r.From() == r.To() {
		return r.From().String()
	} else if prefix, isPrefix := r.Prefix(); isPrefix {
		return prefix.String()
	}
	return r.String()
}

func (c *chain) write(text *strings.Builder) {
	fmt.Fprintf(text, "\n\tchain %s { # %s\n", c.Name, c.purpose)
	if c.Hooknum != nil {
		hook := [...]string{"prerouting", "input", "forward", "output", "postrouting"}[*c.Hooknum]
		fmt.Fprintf(text, "\t\ttype %s hook %s priority %d; policy accept;\n", c.Type, hook, *c.Priority)
	}
	for _, r := range c.rules {
		words := make([]string, len(r))
		for i, t := range r {
			words[i] = t.text
		}
		fmt.Fprintf(text, "\t\t%s\n", strings.Join(words, " "))
	}
	text.WriteString("\t}\n")
}

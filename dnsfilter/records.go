package dnsfilter

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"phishguard/dnsfilter/wire"
	"phishguard/internal/domain"
)

const (
	// recordTTL is the TTL of a local record that states none.
	recordTTL = 60
	// maxLocalChain ends a circle of local CNAMEs.
	maxLocalChain = 8
)

var errRecordSyntax = errors.New(`write an address and its names, as in "192.168.1.5 nas.lan", ` +
	`or one record, as in "files.lan CNAME nas.lan"`)

// loopbackRecords answer for localhost and every name below it (RFC 6761).
var loopbackRecords = []dns.RR{
	addressRecord("localhost", localhost), addressRecord("localhost", netip.IPv6Loopback()),
}

// records is the admin's local records.
type records struct {
	byName map[domain.Name][]dns.RR
	// below holds the wildcards, by the name that follows the star.
	below map[domain.Name][]dns.RR
	// parents are the names that have a record somewhere below them.
	parents map[domain.Name]bool
}

// CheckRecord reports what is wrong with one entry of dns.records.
func CheckRecord(line string) error {
	_, err := parseRecords(line)
	return err
}

func parseRecords(line string) ([]dns.RR, error) {
	line = strings.TrimSpace(line)
	beforeComment, _, _ := strings.Cut(line, "#")
	fields := strings.Fields(beforeComment)
	if len(fields) < 2 || strings.ContainsAny(line, "\r\n") || line[0] == '$' {
		return nil, errRecordSyntax
	}
	if addr, err := netip.ParseAddr(fields[0]); err == nil {
		return parseHosts(addr, fields[1:])
	}
	owner, err := parseOwner(fields[0])
	if err != nil {
		return nil, err
	}
	parser := dns.NewZoneParser(strings.NewReader(string(owner)+"."+line[len(fields[0]):]+"\n"), ".", "")
	parser.SetDefaultTTL(recordTTL)
	record, ok := parser.Next()
	if !ok || !isServable(record) {
		return nil, errRecordSyntax
	}
	return []dns.RR{record}, nil
}

// isServable catches what the zone parser lets by: a record without data, or
// with data that cannot be sent.
func isServable(record dns.RR) bool {
	head := record.Header()
	if head.Class != dns.ClassINET || !wire.IsDataType(head.Rrtype) || strings.TrimSpace(record.String()) == strings.TrimSpace(head.String()) {
		return false
	}
	question, err := wire.AppendQuestion(nil, nameOf(head.Name), head.Rrtype)
	if err == nil {
		_, err = question.Compose(dns.RcodeSuccess, []dns.RR{record}, nil)
	}
	return err == nil
}

func parseHosts(addr netip.Addr, names []string) (parsed []dns.RR, err error) {
	for _, text := range names {
		name, err := parseOwner(text)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, addressRecord(name, addr.Unmap()))
	}
	return parsed, nil
}

func parseOwner(text string) (domain.Name, error) {
	rest, isWildcard := strings.CutPrefix(text, "*.")
	name, err := domain.Parse(rest)
	if err != nil {
		return "", fmt.Errorf("%q is %w; %w", text, err, errRecordSyntax)
	}
	if isWildcard {
		name = "*." + name
	}
	return name, nil
}

func header(name domain.Name, kind uint16) dns.RR_Header {
	return dns.RR_Header{Name: string(name) + ".", Rrtype: kind, Class: dns.ClassINET, Ttl: recordTTL}
}

func addressRecord(name domain.Name, addr netip.Addr) dns.RR {
	if addr.Is4() {
		return &dns.A{Hdr: header(name, dns.TypeA), A: addr.AsSlice()}
	}
	return &dns.AAAA{Hdr: header(name, dns.TypeAAAA), AAAA: addr.AsSlice()}
}

func newRecords(lines []string) (records, error) {
	r := records{byName: map[domain.Name][]dns.RR{}, below: map[domain.Name][]dns.RR{}, parents: map[domain.Name]bool{}}
	var all []dns.RR
	for _, line := range lines {
		parsed, err := parseRecords(line)
		if err != nil {
			return records{}, fmt.Errorf("%q: %w", line, err)
		}
		all = append(all, parsed...)
	}
	for _, record := range all {
		r.add(record)
	}
	for _, record := range all {
		r.addPointerTo(record)
	}
	return r, nil
}

func (r *records) add(record dns.RR) {
	name, table := nameOf(record.Header().Name), r.byName
	for parent := range name.Parent().Suffixes() {
		r.parents[parent] = true
	}
	if strings.HasPrefix(string(name), "*.") {
		name, table = name.Parent(), r.below
	}
	if !slices.ContainsFunc(table[name], func(known dns.RR) bool { return dns.IsDuplicate(known, record) }) {
		table[name] = append(table[name], record)
	}
}

// addPointerTo gives an address the first name that it has, unless a PTR says otherwise.
func (r *records) addPointerTo(record dns.RR) {
	kind, owner := record.Header().Rrtype, record.Header().Name
	if kind != dns.TypeA && kind != dns.TypeAAAA || strings.HasPrefix(owner, "*.") {
		return
	}
	addr := addressesIn(record)[0]
	if reverse := reverseName(addr); r.byName[reverse] == nil && addr.IsGlobalUnicast() {
		r.add(&dns.PTR{Hdr: header(reverse, dns.TypePTR), Ptr: owner})
	}
}

// of returns the records of every type that apply to name.
func (r *records) of(name domain.Name) []dns.RR {
	if own := r.byName[name]; own != nil {
		return own
	}
	if len(r.below) > 0 {
		for parent := range name.Parent().Suffixes() {
			if covering := r.below[parent]; covering != nil {
				return covering
			}
		}
	}
	if name.Under("localhost") {
		return loopbackRecords
	}
	return nil
}

// follow returns the local records that answer a question about a name that
// has some. If they end in a CNAME to a name that has none, that is beyond.
func (r *records) follow(name domain.Name, kind uint16) (chain []dns.RR, beyond domain.Name) {
	for range maxLocalChain {
		own, start := r.of(name), len(chain)
		if own == nil {
			return chain, name
		}
		for _, record := range own {
			if record.Header().Rrtype == kind || kind == dns.TypeANY {
				chain = append(chain, renamed(record, name))
			}
		}
		at := slices.IndexFunc(own, func(record dns.RR) bool { return record.Header().Rrtype == dns.TypeCNAME })
		if len(chain) > start || at < 0 {
			break
		}
		chain = append(chain, renamed(own[at], name))
		name = nameOf(own[at].(*dns.CNAME).Target)
	}
	return chain, ""
}

func renamed(record dns.RR, name domain.Name) dns.RR {
	record = dns.Copy(record)
	record.Header().Name = string(name) + "."
	return record
}

package format

import (
	"iter"
	"net/netip"
	"regexp"
	"strings"

	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

// Feeds for analysts spoil their entries so that nobody clicks one.
var defangings = strings.NewReplacer("[.]", ".", "[:]", ":", "hxxp:", "http:", "hxxps:", "https:")

func refang(text string) string {
	if !strings.Contains(text, "[.]") && !strings.HasPrefix(text, "hxxp:") && !strings.HasPrefix(text, "hxxps:") {
		return text
	}
	return defangings.Replace(text)
}

var genericCosmetic = regexp.MustCompile(`^##(\.[\w-]|\w*\[\w+[*^$]?=)`)

// line recognises the format of one line and reads it.
func (p *parser) line(text string) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if text == "" || p.table.continuesField(text) || isComment(text) {
		return
	}
	if p.table.separator != 0 {
		p.tableRow(text)
		return
	}
	if isPlainName(text) && p.started && !p.zone.inParentheses {
		p.plainHost(text, Tree)
		return
	}
	if isCosmetic(text) {
		p.sink.Skip(Cosmetic)
		return
	}
	if !p.tableHeader(text) && !p.serverLine(text) {
		p.untaggedLine(text)
	}
}

// untaggedLine reads a line that no keyword marks.
func (p *parser) untaggedLine(whole string) {
	text := cutComment(whole)
	first, rest := cutField(text)
	switch {
	case p.zoneLine(first, rest):
	case first == "0.0.0.0" && rest != "", first == "127.0.0.1" && rest != "":
		p.hostsLine(first, rest)
	case startsFilterRule(first):
		p.filterRule(text)
	case isURL(first):
		p.urlLine(text)
	case rest != "" && isAddress(first):
		p.hostsLine(first, rest)
	case rest == "" && looksLikeFilterRule(first):
		p.filterRule(text)
	case strings.ContainsAny(text, ",;\t\""):
		p.bareRow(text)
	case rest == "":
		p.entry(first)
	case all(strings.FieldsSeq(text), isHost):
		for field := range strings.FieldsSeq(text) {
			p.entry(field)
		}
	default:
		p.sink.Skip(Malformed) // prose, which may well mention an honest site
	}
}

func isComment(text string) bool {
	switch text[0] {
	case '!', ';':
		return true
	case '#': // but "##.banner" and "##a[href]" are cosmetic rules for every site
		return !genericCosmetic.MatchString(text)
	case '[': // "[Adblock Plus 2.0]", but not "[2001:db8::1]"
		return strings.HasSuffix(text, "]") && !strings.Contains(text, ":")
	}
	return strings.HasPrefix(text, "// ")
}

// cutComment removes a trailing comment. A "#" inside a URL or a rule is none.
func cutComment(text string) string {
	if before, _, found := strings.Cut(text, "#"); found && before != "" && !strings.Contains(before, "/") {
		text = before
	}
	for i := 1; i < len(text); i++ {
		if isBlank(text[i-1]) && (text[i] == '#' || text[i] == ';' || text[i] == '!' || strings.HasPrefix(text[i:], "// ")) {
			text = text[:i]
		}
	}
	return strings.TrimSpace(text)
}

func isBlank(b byte) bool { return b == ' ' || b == '\t' }

// cutField splits trimmed text at its first run of blanks.
func cutField(text string) (first, rest string) {
	for i := range len(text) {
		if isBlank(text[i]) {
			return text[:i], strings.TrimSpace(text[i:])
		}
	}
	return text, ""
}

func all(fields iter.Seq[string], test func(string) bool) bool {
	for field := range fields {
		if !test(field) {
			return false
		}
	}
	return true
}

var plainBytes = func() (plain [256]bool) {
	for b := range plain {
		plain[b] = b == '.' || domain.IsNameByte(byte(b))
	}
	return plain
}()

// isPlainName reports whether text has nothing but the bytes of a canonical name.
func isPlainName(text string) bool {
	for i := range len(text) {
		if !plainBytes[text[i]] {
			return false
		}
	}
	return text != ""
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

func isAddress(text string) bool {
	_, ok := parsePrefix(text)
	return ok
}

// isHost reports whether text is an address, a range or a name with a dot.
func isHost(text string) bool {
	name, ok := parseName(strings.TrimPrefix(refang(text), "*."))
	return ok && name.Parent() != "" || isAddress(text)
}

func hasWebScheme(text string) bool {
	scheme, _, found := strings.Cut(text, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// isURL reports whether text starts with a web scheme, or with a name and a slash.
func isURL(text string) bool {
	host, _, found := strings.Cut(text, "/")
	if !found {
		return false
	}
	name, ok := parseName(host)
	return ok && name.Parent() != "" || hasWebScheme(text)
}

// parseName refuses a name that ends in a number: that is a damaged address or a date.
func parseName(text string) (domain.Name, bool) {
	name, err := domain.Parse(text)
	if err != nil {
		return "", false
	}
	last := name[len(name)-1]
	return name, last > '9' || !isDigits(string(name[strings.LastIndexByte(string(name), '.')+1:]))
}

// parsePrefix reads an address or a CIDR range.
func parsePrefix(text string) (netip.Prefix, bool) {
	// Names are turned away here, since a failed parse allocates its error.
	if text == "" || text[len(text)-1] > '9' && !strings.Contains(text, ":") {
		return netip.Prefix{}, false
	}
	var prefix netip.Prefix
	var err error
	if strings.Contains(text, "/") {
		prefix, err = netip.ParsePrefix(text)
	} else {
		var addr netip.Addr
		addr, err = netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))
		prefix = netip.PrefixFrom(addr, addr.BitLen())
	}
	const mappedBits = 96
	if prefix.Addr().Is4In6() && prefix.Bits() >= mappedBits {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-mappedBits)
	}
	return prefix.Masked(), err == nil
}

// entry reads a name, a wildcard, an address, a range or a URL.
func (p *parser) entry(text string) {
	text = refang(text)
	switch {
	case strings.HasPrefix(text, "*."), strings.HasPrefix(text, "+."):
		p.name(text[2:], Tree)
	case !strings.ContainsAny(text, "/:@") || isAddress(text):
		p.plainHost(text, Tree)
	case hasWebScheme(text):
		p.url(text, Self)
	case strings.Contains(text, "://"):
		p.sink.Skip(Unsupported)
	default:
		host, bits, _ := strings.Cut(text, "/")
		if isAddress(host) && isDigits(bits) {
			p.sink.Skip(Malformed) // a damaged range
			return
		}
		p.url(text, Tree)
	}
}

// plainHost reads an address, a range, or a name that has no syntax around it.
func (p *parser) plainHost(text string, usual Reach) {
	if prefix, ok := parsePrefix(text); ok {
		p.rule = Rule{Prefix: prefix}
		p.emit()
	} else if zone, dotted := strings.CutPrefix(text, "."); dotted {
		p.name(zone, Tree)
	} else {
		p.name(text, p.reach(usual))
	}
}

func (p *parser) name(text string, reach Reach) { p.zonedName(text, reach, false) }

// zonedName emits a name that is blocked or, by a DNS server's rules, excepted.
func (p *parser) zonedName(text string, reach Reach, exception bool) {
	name, ok := parseName(text)
	switch {
	case !ok:
		p.sink.Skip(Malformed)
	case !isBoilerplate(name):
		p.rule = Rule{Name: name, Reach: reach, Exception: exception, Zoned: exception}
		p.emit()
	}
}

// isBoilerplate reports whether the name is one of those that open a hosts file.
func isBoilerplate(name domain.Name) bool {
	switch name {
	case "localhost", "localhost.localdomain", "localhost4", "localhost4.localdomain4",
		"localhost6", "localhost6.localdomain6", "local", "broadcasthost", "ip6-localhost", "ip6-loopback",
		"ip6-localnet", "ip6-mcastprefix", "ip6-allnodes", "ip6-allrouters", "ip6-allhosts":
		return true
	}
	return false
}

// urlLine reads a line that starts with a URL. Feeds leave commas and spaces in
// URLs, so only a tab or a further URL ends one.
func (p *parser) urlLine(text string) {
	if !all(strings.FieldsSeq(text), hasWebScheme) {
		text, _, _ = strings.Cut(text, "\t")
		p.url(text, Self)
		return
	}
	for field := range strings.FieldsSeq(text) {
		p.url(field, Self)
	}
}

func (p *parser) url(text string, usual Reach) {
	u, err := weburl.Parse(text)
	if err != nil || !u.Addr.IsValid() && u.Name.Parent() == "" {
		p.sink.Skip(Malformed)
		return
	}
	p.rule = Rule{URL: &u, Reach: p.reach(usual)}
	p.emit()
}

// hostsLine reads "address name...". Whatever the address, the names are
// blocked: some lists point at their own sinkhole.
func (p *parser) hostsLine(address, names string) {
	first, _ := cutField(names)
	if address != "0.0.0.0" && address != "127.0.0.1" {
		if name, ok := parseName(first); !ok || name.Parent() == "" && !isBoilerplate(name) {
			p.addressLine(address, names)
			return
		}
	}
	for first, names = cutField(names); first != ""; first, names = cutField(names) {
		if zone, wild := strings.CutPrefix(first, "*."); wild {
			p.name(zone, Tree)
		} else if first != address {
			p.name(first, p.reach(Self))
		}
	}
}

// addressLine reads an address that is followed by more addresses or by a note.
func (p *parser) addressLine(address, rest string) {
	if strings.HasPrefix(rest, "-") {
		p.sink.Skip(Unsupported) // "first - last"
		return
	}
	p.entry(address)
	if all(strings.FieldsSeq(rest), isAddress) {
		for field := range strings.FieldsSeq(rest) {
			p.entry(field)
		}
	}
}

package format

import (
	"net/netip"
	"slices"
	"strings"
)

// zone is what a response policy zone (RPZ) carries from line to line. Zones are
// read here and not by a zone parser, which would stop at the first bad line.
type zone struct {
	origin        string // what relative names end in
	apex          string // the zone's own name, which is no part of a listed name
	inParentheses bool
}

var recordTypes = []string{"CNAME", "A", "AAAA", "SOA", "NS", "TXT"}

// cutRecordType returns the type and the data of "[ttl] [IN] type data".
func cutRecordType(text string) (kind, data string) {
	for range 3 {
		var field string
		if field, text = cutField(text); text == "" {
			break
		}
		for _, kind := range recordTypes {
			if strings.EqualFold(field, kind) {
				return kind, text
			}
		}
		if !isTTLOrClass(field) {
			break
		}
	}
	return "", ""
}

func isTTLOrClass(field string) bool {
	return strings.EqualFold(field, "IN") || field[0] <= '9' && strings.Trim(field, "0123456789smhdwSMHDW") == ""
}

// zoneLine reads a line of a zone file, and reports whether it is one.
func (p *parser) zoneLine(first, rest string) bool {
	z := &p.zone
	if z.inParentheses {
		// Only the SOA's numbers belong here. Anything else means that ")" was left out.
		if !strings.Contains(first+rest, ")") && (isTTLOrClass(first) || strings.HasSuffix(first, ".") && !strings.Contains(rest, " ")) {
			return true
		}
		if z.inParentheses = false; strings.Contains(first+rest, ")") {
			return true
		}
	}
	if rest == "" {
		return false
	}
	if first[0] == '$' {
		p.zoneDirective(first, rest)
		return true
	}
	kind, data := cutRecordType(rest)
	if kind == "" {
		// A record may leave out its owner, which has then been read already.
		return slices.Contains(recordTypes, first) && (isAddress(rest) || strings.HasSuffix(rest, "."))
	}
	switch {
	case kind == "SOA":
		z.apex = strings.Clone(z.absolute(first))
		z.inParentheses = strings.Contains(data, "(") && !strings.Contains(data, ")")
	case kind == "NS" || kind == "TXT" || first == "@" || isTTLOrClass(first):
	case kind != "CNAME" && !isAddress(data):
		return false
	default:
		p.zoneRecord(z.trigger(first), data)
	}
	return true
}

func (p *parser) zoneDirective(directive, value string) {
	switch strings.ToUpper(directive) {
	case "$TTL":
	case "$ORIGIN":
		p.zone.origin = strings.Clone(p.zone.absolute(value))
		if p.zone.apex == "" && !p.started {
			p.zone.apex = p.zone.origin
		}
	default:
		p.sink.Skip(Unsupported)
	}
}

// absolute returns the full name of an owner, without the final dot.
func (z *zone) absolute(owner string) string {
	owner, isAbsolute := strings.CutSuffix(strings.ToLower(owner), ".")
	switch {
	case owner == "@":
		return z.origin
	case isAbsolute || z.origin == "":
		return owner
	}
	return owner + "." + z.origin
}

// trigger returns the listed name for which an owner stands.
func (z *zone) trigger(owner string) string {
	if z.origin == z.apex && !strings.HasSuffix(owner, ".") {
		return strings.ToLower(owner)
	}
	full := z.absolute(owner)
	if rest, under := strings.CutSuffix(full, z.apex); under && z.apex != "" && strings.HasSuffix(rest, ".") {
		return rest[:len(rest)-1]
	}
	return full
}

func (p *parser) zoneRecord(trigger, target string) {
	target = strings.TrimSuffix(target, ".")
	// Old zones write a passthru as a CNAME to the name itself.
	exception := strings.EqualFold(target, "rpz-passthru") || strings.EqualFold(target, trigger)
	dot := strings.LastIndexByte(trigger, '.')
	switch last := trigger[dot+1:]; {
	case strings.EqualFold(target, "rpz-tcp-only"):
		p.sink.Skip(Unsupported)
	case last == "rpz-ip":
		prefix, ok := parseTriggerPrefix(trigger[:max(dot, 0)])
		if !ok {
			p.sink.Skip(Malformed)
			return
		}
		p.rule = Rule{Prefix: prefix, Exception: exception, Zoned: exception}
		p.emit()
	case strings.HasPrefix(last, "rpz-"):
		p.sink.Skip(Unsupported)
	case strings.HasPrefix(trigger, "*."):
		p.zonedName(trigger[2:], Below, exception)
	default:
		p.zonedName(trigger, Self, exception)
	}
}

// parseTriggerPrefix reads "24.0.113.0.203" and "32.zz.db8.2001". Some feeds
// write a plain IPv4 address instead, which the standard form never is.
func parseTriggerPrefix(text string) (netip.Prefix, bool) {
	if addr, err := netip.ParseAddr(text); err == nil && addr.Is4() {
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	bits, reversed, _ := strings.Cut(text, ".")
	parts := strings.Split(reversed, ".")
	slices.Reverse(parts)
	if prefix, ok := parsePrefix(strings.Join(parts, ".") + "/" + bits); ok {
		return prefix, true
	}
	before, after, shortened := strings.Cut(strings.Join(parts, ":"), "zz")
	if shortened {
		before = strings.TrimSuffix(before, ":") + "::" + strings.TrimPrefix(after, ":")
	}
	return parsePrefix(before + "/" + bits)
}

package format

import "strings"

// serverLine reads a line of dnsmasq's or Unbound's configuration, and reports
// whether text is one.
func (p *parser) serverLine(text string) bool {
	end := strings.IndexAny(text, "=:")
	if end < 0 {
		return false
	}
	switch strings.ToLower(strings.TrimSpace(text[:end])) {
	case "address", "--address":
		p.dnsmasq(text[end+1:], true)
	case "server", "local", "--server", "--local":
		if value := strings.TrimSpace(text[end+1:]); text[end] == '=' {
			p.dnsmasq(value, false)
		} else if strings.HasPrefix(value, "local-") { // Unbound's heading, then a setting
			return p.serverLine(value)
		}
	case "local-zone":
		p.unboundZone(text[end+1:])
	case "local-data":
		p.unboundData(text[end+1:])
	default:
		return false
	}
	return true
}

// dnsmasq reads "/name/name/target". For an address every target blocks. For a
// server none blocks, "#" is an exception, and any other only forwards.
func (p *parser) dnsmasq(value string, isAddress bool) {
	value, _ = cutField(strings.TrimSpace(value))
	last := strings.LastIndexByte(value, '/')
	if last < 1 || value[0] != '/' {
		p.sink.Skip(Unsupported)
		return
	}
	target := value[last+1:]
	exception := !isAddress && target == "#"
	if !isAddress && target != "" && !exception {
		p.sink.Skip(Unsupported)
		return
	}
	for name := range strings.SplitSeq(value[1:last], "/") {
		if zone, wild := strings.CutPrefix(name, "*."); wild {
			p.zonedName(zone, Below, exception)
		} else {
			p.zonedName(strings.TrimPrefix(name, "."), Tree, exception)
		}
	}
}

// unboundZone reads `"name" type`.
func (p *parser) unboundZone(value string) {
	name, rest := cutField(strings.TrimSpace(value))
	kind, _ := cutField(rest)
	name = strings.Trim(name, `"'`)
	switch strings.ToLower(kind) {
	case "always_null", "always_nxdomain", "always_nodata", "always_refuse", "always_deny",
		"deny", "refuse", "static", "redirect", "inform_deny", "inform_redirect":
		p.zonedName(name, Tree, false)
	case "always_transparent":
		p.zonedName(name, Tree, true)
	default:
		p.sink.Skip(Unsupported)
	}
}

// unboundData reads `"name A address"`, which is Unbound's line of a hosts file.
func (p *parser) unboundData(value string) {
	name, rest := cutField(strings.TrimLeft(value, " \t\"'"))
	if kind, _ := cutRecordType(rest); kind == "A" || kind == "AAAA" {
		p.name(name, p.reach(Self))
	} else {
		p.sink.Skip(Unsupported)
	}
}

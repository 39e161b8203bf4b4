package format

import (
	"net/netip"
	"strings"

	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

// isCosmetic reports whether text is "sites##selector" or one of its kin (#@#, #?#, #$#, #%#).
func isCosmetic(text string) bool {
	sites, selector, found := strings.Cut(text, "#")
	return found && !strings.ContainsAny(sites, "/ \t^") && strings.HasPrefix(strings.TrimLeft(selector, "@?$%"), "#")
}

func startsFilterRule(text string) bool {
	return strings.IndexByte("|@/$:", text[0]) >= 0 && !strings.HasPrefix(text, "::")
}

func looksLikeFilterRule(text string) bool {
	text = strings.TrimPrefix(text, "*.")
	special := strings.IndexAny(text, "^$*,;\"")
	return special >= 0 && strings.IndexByte("^$*", text[special]) >= 0
}

// filterRule reads a rule in the syntax of Adblock Plus, AdGuard and uBlock Origin.
func (p *parser) filterRule(text string) {
	p.rule = Rule{}
	text, p.rule.Exception = strings.CutPrefix(text, "@@")
	pattern, modifiers := text, ""
	if dollar := strings.LastIndexByte(text, '$'); dollar >= 0 && !isRegexp(text) {
		pattern, modifiers = text[:dollar], text[dollar+1:]
		if !p.rule.setModifiers(modifiers) {
			p.sink.Skip(Unsupported)
			return
		}
	}
	if cause, ok := p.rule.setPattern(pattern); !ok {
		p.sink.Skip(cause)
		return
	}
	if p.rule.Unless != nil && (p.rule.URL != nil || p.rule.Prefix.IsValid()) {
		p.sink.Skip(Unsupported)
		return
	}
	p.emit()
}

func isRegexp(pattern string) bool {
	return len(pattern) > 2 && pattern[0] == '/' && pattern[len(pattern)-1] == '/'
}

// setModifiers reports whether it knows them all. Dropping one would widen the rule.
func (r *Rule) setModifiers(modifiers string) bool {
	for modifier := range strings.SplitSeq(modifiers, ",") {
		key, value, _ := strings.Cut(strings.ToLower(strings.TrimSpace(modifier)), "=")
		ok := value == ""
		switch key {
		case "all":
		case "doc", "document":
			// A block for pages only is narrower than DNS can be. An exception frees the site.
			ok = r.Exception
		case "important":
			r.Important = true
		case "badfilter":
			r.Cancels = true
		case "ipaddress":
			r.Prefix, ok = parsePrefix(value)
		case "denyallow":
			ok = r.setUnless(value)
		default:
			ok = false
		}
		if !ok {
			return false
		}
	}
	return true
}

func (r *Rule) setUnless(names string) bool {
	for text := range strings.SplitSeq(names, "|") {
		name, err := domain.Parse(text)
		if err != nil {
			return false
		}
		r.Unless = append(r.Unless, name)
	}
	return true
}

// anchor is where in a name a pattern starts.
type anchor uint8

const (
	anywhere anchor = iota
	atLabel
	atStart
)

func cutAnchor(pattern string) (string, anchor) {
	if rest, found := strings.CutPrefix(pattern, "||"); found {
		return rest, atLabel
	}
	rest, found := strings.CutPrefix(pattern, "|")
	if strings.HasPrefix(rest, "://") || hasWebScheme(rest) {
		_, rest, found = strings.Cut(rest, "://")
	}
	if found {
		return rest, atStart
	}
	return rest, anywhere
}

func (r *Rule) setPattern(pattern string) (Cause, bool) {
	if r.Prefix.IsValid() { // from $ipaddress, which any pattern would narrow
		return Unsupported, pattern == "" || pattern == "*"
	}
	if isRegexp(pattern) {
		r.Regexp = pattern[1 : len(pattern)-1]
		// A name has no slash, so "/ads/banner/" is about paths.
		return Unsupported, strings.ContainsAny(r.Regexp, `\^$*+?([|.`) || !strings.Contains(r.Regexp, "/")
	}
	open, start := cutAnchor(pattern)
	body := strings.TrimSuffix(strings.TrimSuffix(open, "|"), "^")
	closed := len(body) < len(open)
	if prefix, ok := parsePrefix(body); ok {
		r.Prefix = prefix
		return 0, true
	}
	host, path, hasPath := strings.Cut(body, "/")
	if path != "" {
		return r.setURL(body, start)
	}
	return Malformed, r.setHost(host, start, closed || hasPath)
}

func (r *Rule) setURL(body string, start anchor) (Cause, bool) {
	if start == anywhere || strings.ContainsAny(body, "*^") {
		return Unsupported, false
	}
	u, err := weburl.Parse(body)
	r.URL, r.Reach, r.Beneath = &u, Self, start == atLabel
	return Malformed, err == nil
}

// setHost reads a pattern on names. Closed is whether it must end where the name does.
func (r *Rule) setHost(host string, start anchor, closed bool) bool {
	if !closed && start != anywhere && r.setAddressBlock(host) {
		return true
	}
	text, reach := host, Tree
	switch {
	case strings.HasPrefix(host, "*."):
		text, reach = host[2:], Below
	case strings.HasPrefix(host, ".") && start == anywhere:
		text, reach = host[1:], Below
	case start == atStart:
		reach = Self
	}
	if !strings.Contains(text, "*") {
		// "||bad.example" is meant as a name, and "||bad-" or "||bad." as the start of one.
		name, ok := parseName(text)
		if ok && (closed || name.Parent() != "" && !strings.HasSuffix(text, ".") && !strings.HasSuffix(text, "-")) {
			r.Name, r.Reach = name, reach
			return true
		}
		if closed {
			return false
		}
	}
	return r.setGlobs(strings.ToLower(host), start, closed)
}

// setAddressBlock reads "203.0.113." and "203.0.113.*".
func (r *Rule) setAddressBlock(host string) bool {
	block := strings.TrimSuffix(host, "*")
	if !strings.HasSuffix(block, ".") {
		return false
	}
	var err error
	r.Prefix, err = netip.ParsePrefix(block + "0/24")
	return err == nil
}

func (r *Rule) setGlobs(glob string, start anchor, closed bool) bool {
	if !isPlainName(strings.ReplaceAll(glob, "*", "")) {
		return false
	}
	if !closed {
		glob += "*"
	}
	switch {
	case start == atStart || glob[0] == '*':
		r.Globs = []string{glob}
	case start == atLabel:
		r.Globs = []string{glob, "*." + glob}
	default:
		r.Globs = []string{"*" + glob}
	}
	return true
}

package importer

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"phishguard/internal/config"
	"phishguard/internal/domain"
)

// userRule is a line of AdGuard Home's custom rules.
type userRule struct {
	line string
	// name is set if the pattern is a name with its subdomains, as a policy's rules are.
	name               domain.Name
	allows, important  bool
	clients            []string
	rewrite            string
	needsList, unknown bool
}

// rank orders rules as AdGuard Home does, whatever their names.
func (r *userRule) rank() (rank int) {
	if r.important {
		rank = 2
	}
	if r.allows {
		rank++
	}
	return rank
}

var (
	// lastModifiers leaves alone a $ that ends a regular expression.
	lastModifiers = regexp.MustCompile(`^(.*)\$([a-z~][^$]*)$`)
	wholeName     = regexp.MustCompile(`^\|\|([^*/|^]+)\^\|?$`)
)

func parseUserRule(line string) *userRule {
	r := &userRule{line: line}
	pattern, modifiers := line, ""
	if parts := lastModifiers.FindStringSubmatch(line); parts != nil {
		pattern, modifiers = parts[1], parts[2]
	}
	pattern, r.allows = strings.CutPrefix(pattern, "@@")
	if parts := wholeName.FindStringSubmatch(pattern); parts != nil {
		rule, _ := config.ParseRule(parts[1]) // what is no name goes to the list
		r.name = rule.Name
	}
	for modifier := range strings.SplitSeq(modifiers, ",") {
		switch key, value, _ := strings.Cut(modifier, "="); key {
		case "":
		case "important":
			r.important = true
		case "client":
			r.clients = strings.Split(strings.NewReplacer(`\'`, "'", `\"`, `"`, "'", "", `"`, "").Replace(value), "|")
			r.unknown = r.unknown || strings.Contains(value, "~")
		case "dnsrewrite":
			r.rewrite = value
		case "denyallow":
			r.needsList = true
		default:
			r.unknown = true
		}
	}
	r.needsList = r.needsList || r.name == ""
	return r
}

// readAdGuardRules puts each rule into a policy if that can say the same, and
// otherwise into a list. networks holds the index of each client's network.
func readAdGuardRules(d *draft, lines []string, networks map[string]int) {
	var forPolicies []*userRule
	var forList strings.Builder
	for _, line := range lines {
		first, _, _ := strings.Cut(strings.ReplaceAll(line, "\t", " "), " ")
		addr, err := netip.ParseAddr(first)
		switch r := parseUserRule(line); {
		case line[0] == '!' || line[0] == '#':
		case err == nil && first != line && !addr.IsUnspecified() && !addr.IsLoopback():
			d.addRecord(line)
		case r.unknown, r.needsList && r.clients != nil, r.rewrite != "" && (r.needsList || r.allows || r.clients != nil):
			d.note("left out the rule %s", line)
		case r.rewrite != "":
			d.addRuleRewrite(r)
		case r.needsList:
			forList.WriteString(line + "\n")
			if r.allows {
				d.note("the exception %s now holds only against the other custom rules", line)
			}
		default:
			forPolicies = append(forPolicies, r)
		}
	}
	if forList.Len() > 0 {
		d.addInlineList("custom-rules", forList.String())
	}
	d.addPolicyRules(forPolicies, networks)
}

func (d *draft) addRuleRewrite(r *userRule) {
	switch parts := strings.Split(r.rewrite, ";"); {
	case len(parts) == 3 && parts[0] == "NOERROR" && parts[2] != "":
		d.addRecord(string(r.name) + " " + parts[1] + " " + parts[2])
		d.addRecord("*." + string(r.name) + " " + parts[1] + " " + parts[2])
	case parts[0] == "NXDOMAIN" || parts[0] == "REFUSED":
		d.everyone.Block = append(d.everyone.Block, string(r.name))
	case len(parts) == 1 && strings.ContainsAny(r.rewrite, ".:"):
		d.addRewrite(string(r.name), r.rewrite)
		d.addRewrite("*."+string(r.name), r.rewrite)
	default:
		d.note("left out the rule %s", r.line)
	}
}

// addPolicyRules leaves out a rule that another overrules in AdGuard Home, since
// here the more specific one would win.
func (d *draft) addPolicyRules(rules []*userRule, networks map[string]int) {
	byName := map[domain.Name][]*userRule{}
	for _, r := range rules {
		byName[r.name] = append(byName[r.name], r)
	}
	for _, r := range rules {
		var covering []*userRule
		for suffix := range r.name.Suffixes() {
			covering = append(covering, byName[suffix]...)
		}
		stronger := slices.IndexFunc(covering, func(other *userRule) bool {
			return other.allows != r.allows && other.rank() > r.rank() && other.clients == nil
		})
		if stronger >= 0 {
			d.note("left out the rule %s, which %s overruled", r.line, covering[stronger].line)
			continue
		}
		if at := slices.IndexFunc(covering, func(other *userRule) bool { return other.name == r.name && !other.allows }); r.allows && r.clients != nil && at >= 0 {
			d.note("%s ties with %s, and here a tie blocks: move that block to the policies that need it", r.line, covering[at].line)
		}
		for _, target := range d.policiesOf(r, networks) {
			if r.allows {
				target.Allow = append(target.Allow, string(r.name))
			} else {
				target.Block = append(target.Block, string(r.name))
			}
		}
	}
}

func (d *draft) policiesOf(r *userRule, networks map[string]int) (policies []*policy) {
	if r.clients == nil {
		return []*policy{d.everyone}
	}
	for _, client := range r.clients {
		index, known := networks[client]
		if !known {
			index = slices.IndexFunc(d.Networks, func(n network) bool { return slices.Contains(n.Clients, client) })
		}
		if index < 0 && d.addNetwork(client, []string{client}) {
			index = len(d.Networks) - 1
		}
		if index < 0 {
			d.note("left out the rule %s for %s", r.line, client)
			continue
		}
		policies = append(policies, d.policyOf(index))
	}
	return policies
}

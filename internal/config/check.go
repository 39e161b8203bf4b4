package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// crossCheck fills in what depends on other keys, and refuses values that are
// each valid but do not fit together.
func (l *loader) crossCheck(cfg *Config) {
	l.placeFolders(cfg, OnOpenWrt())
	lists := l.checkLists(cfg.Lists)
	policies := l.resolvePolicies(cfg, lists)
	l.checkNetworks(cfg.Networks, policies)
	l.checkOperations(cfg)
	l.checkEvidence(cfg)
	cfg.Protect = l.mergeProtected(cfg.Protect)
	l.checkDNS(cfg, l.checkListeners(cfg))
	l.checkIntercept(&cfg.Intercept)
	if cfg.Proxy.MaxConnections == 0 {
		l.refuse("proxy.max_connections", "0 would turn every client away; write 1 or more, or leave the key out")
	}
}

// names holds the names of the lists, the policies or the networks. Letter case
// does not tell two apart.
type names struct {
	section string
	all     []string
	keys    []string       // where each of all was defined
	index   map[string]int // into all, by the name in lower case
	// partial is whether a name was unreadable, so that any other may be meant for it.
	partial bool
}

func (l *loader) newNames(section string) *names {
	return &names{section: section, index: map[string]int{}, partial: !l.usable(section) || l.misspelt[section]}
}

// validName is safe in a file name, a metric label and a header.
var validName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN _.'-]*$`)

// maxNameLength is not in validName, where each repeat would copy the Unicode tables.
const maxNameLength = 64

func (l *loader) define(defined *names, key, name string) {
	if name == "" {
		defined.partial = true
		return
	}
	if earlier, found := defined.index[strings.ToLower(name)]; found {
		l.refuse(key, "%q is also the name at %s; give each of the %s its own name, or join the two",
			name, l.placeOf(defined.keys[earlier]), defined.section)
		return
	}
	if !validName.MatchString(name) || utf8.RuneCountInString(name) > maxNameLength {
		l.refuse(key, "is not a valid name; use up to 64 letters, digits, spaces and _ . ' -, and start with a letter or digit")
		defined.partial = true
		return
	}
	defined.index[strings.ToLower(name)] = len(defined.all)
	defined.all, defined.keys = append(defined.all, name), append(defined.keys, key)
}

// refer checks a reference, and spells it as its definition does.
func (l *loader) refer(defined *names, key string, name *string) {
	if index, found := defined.index[strings.ToLower(*name)]; found {
		*name = defined.all[index]
		return
	}
	if defined.partial || *name == "" || l.isFull() {
		return
	}
	remedy := "define it there"
	if len(defined.all) > 0 {
		remedy += ", or " + suggest(*name, defined.all)
	}
	l.refuse(key, "%s is not defined under %s; %s", show(*name, field{}), defined.section, remedy)
}

func (l *loader) checkNetworks(networks []Network, policies *names) {
	defined := l.newNames("networks")
	type claim struct {
		network int
		key     string
	}
	claims := map[Client]claim{}
	for i := range networks {
		network, key := &networks[i], itemKey("networks", i)
		if network.Name == "" {
			network.Name = fmt.Sprintf("network-%d", i+1)
		}
		l.define(defined, key+".name", network.Name)
		l.refer(policies, key+".policy", &network.Policy)
		for j, client := range network.Clients {
			clientKey := itemKey(key+".clients", j)
			if earlier, found := claims[client]; !found {
				claims[client] = claim{i, clientKey}
			} else if earlier.network != i {
				l.refuse(clientKey, "this client is also in the network %q at %s; keep it in one",
					networks[earlier.network].Name, l.placeOf(earlier.key))
			}
		}
		for j := range network.Schedule {
			period, periodKey := &network.Schedule[j], itemKey(key+".schedule", j)
			l.refer(policies, periodKey+".policy", &period.Policy)
			if len(period.Days) == 0 {
				l.refuse(periodKey+".days", "is empty, so the period never applies; name its days, or remove the key for all seven")
			}
		}
	}
}

// mergeProtected joins the entries for one name, which several files may have.
func (l *loader) mergeProtected(entries []Protected) []Protected {
	var merged []Protected
	positions := map[string]int{}
	for i, entry := range entries {
		if entry.Name != "" && entry.Name.Split().Site == "" {
			l.refuse(itemKey("protect", i)+".name", "is a suffix, not a site; write a whole domain such as ourbank.example")
		}
		if earlier, found := positions[string(entry.Name)]; found {
			merged[earlier].Also = slices.Concat(merged[earlier].Also, entry.Also)
			continue
		}
		positions[string(entry.Name)] = len(merged)
		merged = append(merged, entry)
	}
	return merged
}

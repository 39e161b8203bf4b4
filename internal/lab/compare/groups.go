package compare

import (
	"fmt"
	"slices"
	"strings"

	"phishguard/internal/lab/prepare"
	"phishguard/internal/lab/table"
)

// The groups of an ablation: what the address shows, what needs the page, and
// what needs an outside service that knows the host.
var groupNames = []string{"url", "page", "host"}

// groupHints are parts of the names that the literature gives to such columns.
// A column that has none is in the url group.
var groupHints = map[string][]string{
	"host": strings.Fields(`whois regist domainage ageofdomain dns traffic pagerank googleindex linkspointing
		statisticalreport ssl certificate abnormalurl ttl`),
	"page": strings.Fields(`link favicon requesturl anchor sfh submit mouseover rightclic popup frame title
		formaction insecureform loginform inform media css copyright resource errors domainnamemismatch
		intredirection extredirection nbredirection externalredirection html javascript`),
}

func groupOf(column string) string {
	key := table.Key(column)
	if key == "redirect" { // how often the page redirects, unlike "double_slash_redirecting"
		return "page"
	}
	for _, group := range []string{"host", "page"} {
		if slices.ContainsFunc(groupHints[group], func(hint string) bool { return strings.Contains(key, hint) }) {
			return group
		}
	}
	return "url"
}

// variant is one choice of features to try.
type variant struct {
	name string
	plan prepare.Plan
	// blind hides the URLs from the models that read them.
	blind bool
}

// ablation returns a variant for each group alone, and for the groups added up in order.
func (c *Comparison) ablation() ([]variant, error) {
	members, err := c.groupMembers()
	if err != nil {
		return nil, err
	}
	present := slices.DeleteFunc(slices.Clone(groupNames), func(group string) bool {
		return len(members[group]) == 0 && (group != "url" || !c.derivesFeatures())
	})
	if len(present) < 2 {
		return nil, fmt.Errorf("an ablation needs features of two groups, and all of these are in %q; place columns with --group COLUMN=page or COLUMN=host", present[0])
	}
	of := func(groups ...string) variant {
		v := variant{name: strings.Join(groups, "+"), plan: c.plan, blind: groups[0] != "url"}
		v.plan.Columns = nil
		for _, group := range groups {
			v.plan.Columns = append(v.plan.Columns, members[group]...)
		}
		if v.blind {
			v.plan.Rules, v.plan.Lexical, v.plan.Grams = false, false, 0
		}
		return v
	}
	var variants []variant
	for _, group := range present {
		var names []string
		for _, column := range members[group] {
			names = append(names, c.set.Columns[column])
		}
		if len(names) > 0 {
			c.set.Note("The %s group has %s.", group, strings.Join(names, ", "))
		}
		variants = append(variants, of(group))
	}
	for count := 2; count <= len(present); count++ {
		variants = append(variants, of(present[:count]...))
	}
	return variants, nil
}

func (c *Comparison) groupMembers() (map[string][]int, error) {
	placed := map[string]string{}
	for column, group := range c.options.Groups {
		known := slices.ContainsFunc(c.set.Columns, func(name string) bool { return table.Key(name) == table.Key(column) })
		if !known || !slices.Contains(groupNames, group) {
			return nil, fmt.Errorf("--group %s=%s must name a feature column, and then url, page or host", column, group)
		}
		placed[table.Key(column)] = group
	}
	members := map[string][]int{}
	for _, column := range c.plan.Columns {
		group, chosen := placed[table.Key(c.set.Columns[column])]
		if !chosen {
			group = groupOf(c.set.Columns[column])
		}
		members[group] = append(members[group], column)
	}
	return members, nil
}

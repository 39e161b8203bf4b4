package overrides

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"phishguard/internal/config"
)

// Export writes overrides as a config file. What a config cannot say (a pause,
// a time limit, one device) is named in comments, as are the rules of the
// current policies that would win against an entry.
func Export(w io.Writer, all []Override, current []config.Policy) error {
	type policy struct {
		Name  string      `yaml:"name"`
		Allow []yaml.Node `yaml:"allow,omitempty"`
		Block []yaml.Node `yaml:"block,omitempty"`
	}
	all = slices.SortedFunc(slices.Values(all), func(a, b Override) int {
		return cmp.Or(cmp.Compare(a.Policy, b.Policy), cmp.Compare(a.Target, b.Target), cmp.Compare(a.Device, b.Device))
	})
	heading := []string{"# Run-time overrides as config. Add each entry to the policy of that name."}
	policies := []*policy{{Name: config.DefaultPolicy}}
	for _, o := range all {
		if o.Action == Pause || o.Device != "" || !o.Until.IsZero() {
			heading = append(heading, "# Left out: "+o.String())
			continue
		}
		heading = append(heading, conflicts(o, current)...)
		name := cmp.Or(o.Policy, config.DefaultPolicy) // which every policy inherits from
		index := slices.IndexFunc(policies, func(p *policy) bool { return p.Name == name })
		if index < 0 {
			index, policies = len(policies), append(policies, &policy{Name: name})
		}
		entries := &policies[index].Allow
		if o.Action == Block {
			entries = &policies[index].Block
		}
		*entries = append(*entries, yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: o.Target, LineComment: commentFor(o.Note)})
	}
	if _, err := io.WriteString(w, strings.Join(heading, "\n")+"\n"); err != nil {
		return err
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(map[string]any{"policies": policies}); err != nil {
		return err
	}
	return encoder.Close()
}

// conflicts names the opposite rules that o beats as an override, and would not beat as config.
func conflicts(o Override, policies []config.Policy) (comments []string) {
	compiled, _ := o.Compile() // it compiled on its way in
	for _, p := range policies {
		opposite, verb := p.Block, Block
		if o.Action == Block {
			opposite, verb = p.Allow, Allow
		}
		for _, rule := range opposite {
			if (o.Policy == "" || o.Policy == p.Name) && compiled.Rule.Covers(rule) && (verb == Block || rule.String() != o.Target) {
				comments = append(comments, fmt.Sprintf("# In policy %s, remove %s from %s, or it wins against the %s of %s.", p.Name, rule, verb, o.Action, o.Target))
			}
		}
	}
	return comments
}

func commentFor(note string) string {
	if note == "" {
		return ""
	}
	return "# " + note
}

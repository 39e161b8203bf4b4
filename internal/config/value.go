package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

const (
	nullTag  = "!!null"
	mergeTag = "!!merge"
)

// value is a YAML node and where it was written.
type value struct {
	node *yaml.Node // never an alias
	from *source
	at   place
}

func (s *source) place(line int) place {
	if s.isVariable {
		line = 0
	}
	return place{s.name, line}
}

func (s *source) value(node *yaml.Node) value {
	at := s.place(node.Line)
	if node.Alias != nil {
		node = node.Alias
	}
	return value{node, s, at}
}

// text returns a single value as it was typed. The key's type decides what it
// means, not YAML's guess, so "no", "08:30" and a MAC of digits need no quotes.
func (v value) text() (string, error) {
	text := strings.TrimSpace(v.node.Value)
	switch {
	case v.node.Kind == yaml.SequenceNode:
		return "", errors.New("is a list, but takes one value")
	case v.node.Kind == yaml.MappingNode:
		return "", errors.New("takes one value, not keys (a value with a colon and a space in it needs quotes)")
	case !strings.HasPrefix(v.node.ShortTag(), "!!"):
		return "", errors.New("starts with !, which YAML takes for a tag (a secret is written ${file:PATH})")
	case strings.IndexAny(text, "“”„‘’") == 0:
		return "", errors.New("is in curly quotes, which YAML takes for part of the value (retype them as plain ones)")
	case text == "" || text == "~":
		return "", errors.New("has no value")
	case strings.ContainsFunc(text, func(r rune) bool { return r == unicode.ReplacementChar || r != '\t' && unicode.IsControl(r) }):
		return "", errors.New("has a line break, or a character that is not UTF-8 text")
	}
	return text, nil
}

// items returns the entries of a list. One value alone is a list of one, unless
// it may be meant as a switch: "allow: no" must not allow all of Norway.
func (v value) items() ([]value, error) {
	word := strings.ToLower(strings.TrimSpace(v.node.Value))
	switch {
	case v.node.Kind == yaml.SequenceNode:
		items := make([]value, len(v.node.Content))
		for i, node := range v.node.Content {
			items[i] = v.from.value(node)
		}
		return items, nil
	case v.node.Kind == yaml.MappingNode:
		return nil, errors.New(`takes a list; start each entry with "- "`)
	case word == "" || v.node.Tag == nullTag:
		return nil, errors.New("has no value; give it entries, write [] for none, or remove the key for its default")
	case slices.Contains(offWords, word) || slices.Contains(onWords, word) || word == "all":
		return nil, errors.New("takes a list, not a switch; write [a, b], or [] for none, or remove the key for its default")
	}
	return []value{v}, nil
}

// member is one key of a mapping, with its value.
type member struct {
	field
	value
}

// members returns the known keys of a mapping, and reports all others.
func (l *loader) members(mapping value, key string, fields []field) (members []member, ok bool) {
	known := keysOf(fields)
	if mapping.node.Kind != yaml.MappingNode {
		l.add(mapping.at, key, `takes indented "key: value" lines, with a space after the colon; its keys are %s`,
			strings.Join(known, ", "))
		return nil, false
	}
	var merged []member
	for pair := range slices.Chunk(mapping.node.Content, 2) {
		name, content := mapping.from.value(pair[0]), mapping.from.value(pair[1])
		content.at = name.at
		if name.node.Tag == mergeTag {
			merged = append(merged, l.mergedMembers(content, key, fields)...)
			continue
		}
		index := slices.Index(known, strings.ToLower(name.node.Value))
		if index < 0 {
			l.refuseUnknown(name, key, known)
		} else if earlier, found := findMember(members, known[index]); found {
			l.add(name.at, childKey(key, known[index]), "is given twice, first at %s; join the two or remove one", earlier.at)
		} else {
			members = append(members, member{fields[index], content})
		}
	}
	for _, m := range merged {
		if _, found := findMember(members, m.key); !found {
			members = append(members, m)
		}
	}
	return members, true
}

// mergedMembers returns the keys that "<<" brings in.
func (l *loader) mergedMembers(content value, key string, fields []field) []member {
	mappings, err := content.items()
	if err != nil {
		mappings = []value{content}
	}
	var all []member
	for _, mapping := range mappings {
		members, _ := l.members(mapping, key, fields)
		all = append(all, members...)
	}
	return all
}

func findMember(members []member, key string) (member, bool) {
	for _, m := range members {
		if m.key == key {
			return m, true
		}
	}
	return member{}, false
}

// keyLike tells a mistyped key, which a message repeats, from a stray value,
// which may be a secret.
var keyLike = regexp.MustCompile(`^[\pL_. -]+\d?$`)

func (l *loader) refuseUnknown(name value, parent string, known []string) {
	word := name.node.Value
	switch {
	case l.isFull():
		return
	case strings.ContainsRune(word, '\u00a0'):
		l.add(name.at, parent, "the line has no-break spaces, as text copied from a web page does; retype them as plain ones")
		return
	case len(word) > maxShownLength || !keyLike.MatchString(word):
		l.add(name.at, parent, "has something that is not a key; use one of %s", strings.Join(known, ", "))
		return
	}
	remedy := suggest(word, known)
	if meant, found := closest(word, known, typosIn(word)); found {
		l.misspelt[childKey(parent, meant)] = true
	} else if homes := homesOf(strings.ToLower(word)); len(homes) > 0 {
		remedy = "it belongs on its own line " + strings.Join(homes, " or ")
	}
	l.add(name.at, childKey(parent, word), "unknown key; %s", remedy)
}

// homesOf says where a key is valid that was wrongly indented, or written with dots.
func homesOf(key string) []string {
	var homes []string
	for _, f := range append(slices.Collect(allKeys(configType)), includeField) {
		if !strings.HasSuffix("."+f.key, "."+key) {
			continue
		}
		if section := strings.ReplaceAll(parentKey(f.key), "[]", ""); section == "" {
			homes = append(homes, "without indentation")
		} else {
			homes = append(homes, "under "+section)
		}
	}
	return homes
}

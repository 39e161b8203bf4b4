package importer

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// section is a mapping of the source. Reading a key takes it out, so whatever
// remains at the end is what was left out.
type section map[string]any

func (s section) hasAny(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return s[key] != nil })
}

func (s section) keys() []string { return slices.Sorted(maps.Keys(s)) }

// child returns the first of the keys that holds a mapping, and leaves it in place.
func (s section) child(keys ...string) section {
	for _, key := range keys {
		if child, isMapping := s[key].(section); isMapping {
			return child
		}
	}
	return nil
}

// items takes a list, or one value as a list of one.
func (s section) items(key string) []any {
	value := s[key]
	delete(s, key)
	if items, isList := value.([]any); isList || value == nil {
		return items
	}
	return []any{value}
}

// entries takes the mappings of a list.
func (s section) entries(key string) (entries []section) {
	for _, item := range s.items(key) {
		if entry, isMapping := item.(section); isMapping {
			entries = append(entries, entry)
		}
	}
	return entries
}

// texts takes the values of all the keys, which are a setting's names in different versions.
func (s section) texts(keys ...string) (texts []string) {
	for _, key := range keys {
		for _, item := range s.items(key) {
			if text := fmt.Sprint(item); item != nil && strings.TrimSpace(text) != "" {
				texts = append(texts, strings.Trim(text, " \t"))
			}
		}
	}
	return texts
}

func (s section) text(keys ...string) string {
	if texts := s.texts(keys...); len(texts) > 0 {
		return texts[0]
	}
	return ""
}

// words is texts for a setting whose values may also stand between commas.
func (s section) words(keys ...string) []string { return splitWords(s.texts(keys...)...) }

func splitWords(texts ...string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(texts, " "), ",", " "))
}

// isOff takes a switch that is on unless it says otherwise.
func (s section) isOff(key string) bool {
	return slices.Contains([]string{"false", "no", "off"}, strings.ToLower(s.text(key)))
}

// remaining names the settings that were not taken and are not empty or off.
// It goes two levels deep, and shows no value, as some are passwords.
func (s section) remaining(prefix string) (names []string) {
	for _, key := range s.keys() {
		if child := s.child(key); child != nil && prefix == "" && child["enabled"] != false {
			names = append(names, child.remaining(printable(key)+".")...)
		} else if isSet(s[key]) {
			names = append(names, prefix+printable(key))
		}
	}
	return names
}

func isSet(value any) bool {
	switch value := value.(type) {
	case section:
		return value["enabled"] != false && slices.ContainsFunc(slices.Collect(maps.Values(value)), isSet)
	case []any:
		return len(value) > 0
	case map[any]any:
		return len(value) > 0
	}
	return value != nil && value != false && value != 0 && value != ""
}

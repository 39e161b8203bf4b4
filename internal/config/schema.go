package config

import (
	"iter"
	"reflect"
	"slices"
	"strings"
)

// trait is a word in a field's `config` tag. The loader knows the schema only
// through the fields' types and traits, so a new key needs no code here.
type trait string

const (
	traitRequired trait = "required" // an entry without it is refused
	traitShort    trait = "short"    // an entry may be written as this value alone
	traitAdds     trait = "adds"     // adds up across files, or along `extends`
	traitSecret   trait = "secret"   // never shown in a message
	traitPath     trait = "path"     // made absolute
	traitFile     trait = "file"     // a path that must be a readable file
	traitFeed     trait = "feed"     // a file that may be a URL instead
	traitUDP      trait = "udp"      // a listener that binds UDP
	traitTCP      trait = "tcp"      // a listener that binds TCP
)

// field is one key of the schema.
type field struct {
	key    string
	index  []int
	typ    reflect.Type
	traits []string
}

func (f field) has(t trait) bool { return slices.Contains(f.traits, string(t)) }

var configType = reflect.TypeFor[Config]()

// fieldsOf returns the keys of a mapping.
func fieldsOf(mapping reflect.Type) []field {
	var fields []field
	for member := range mapping.Fields() {
		if key := member.Tag.Get("mapstructure"); key != "" {
			fields = append(fields, field{key, member.Index, member.Type, strings.Split(member.Tag.Get("config"), ",")})
		}
	}
	return fields
}

func isMapping(t reflect.Type) bool { return t.Kind() == reflect.Struct && len(fieldsOf(t)) > 0 }

// allKeys yields every key below a mapping in full, with "[]" for each list of
// entries on the way: "dns", "dns.listen", "dns.forward[].zones".
func allKeys(mapping reflect.Type) iter.Seq[field] {
	return func(yield func(field) bool) {
		for _, outer := range fieldsOf(mapping) {
			if !yield(outer) {
				return
			}
			inside, prefix := outer.typ, outer.key+"."
			if inside.Kind() == reflect.Slice {
				inside, prefix = inside.Elem(), outer.key+"[]."
			}
			if !isMapping(inside) {
				continue
			}
			for inner := range allKeys(inside) {
				inner.key, inner.index = prefix+inner.key, slices.Concat(outer.index, inner.index)
				if !yield(inner) {
					return
				}
			}
		}
	}
}

// settings are the keys that a file or a variable sets as a whole, such as
// "dns.listen" and "lists".
var settings = slices.DeleteFunc(slices.Collect(allKeys(configType)), func(f field) bool {
	return isMapping(f.typ) || strings.Contains(f.key, "[]")
})

func keysOf(fields []field) []string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	return keys
}

package config

import (
	"errors"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxShownLength is the longest value that a message repeats. A longer one may
// be a secret that was pasted under the wrong key.
const maxShownLength = 30

// secretLike matches a run of characters that is too long for a word.
var secretLike = regexp.MustCompile(`[[:alnum:]]{16}`)

// decodeSetting stores what one or more sources say for a setting.
func (l *loader) decodeSetting(values []value, setting field, target reflect.Value) {
	target.SetZero()
	for _, v := range values {
		l.decode(v, setting.key, setting, target)
	}
}

// decode stores a value in target, by its type. A list is appended to. An entry
// that is refused keeps its position, so that keys and indexes stay in step.
func (l *loader) decode(v value, key string, f field, target reflect.Value) {
	l.places[key] = v.at
	switch {
	case target.Kind() == reflect.Slice:
		l.decodeList(v, key, f, target)
	case isMapping(target.Type()):
		l.decodeEntry(v, key, target)
	default:
		l.decodeScalar(v, key, f, target)
	}
}

func (l *loader) decodeList(v value, key string, f field, target reflect.Value) {
	items, err := v.items()
	if err != nil {
		l.refuse(key, "%v", err)
	}
	if target.IsNil() {
		target.Set(reflect.MakeSlice(target.Type(), 0, len(items)))
	}
	for _, item := range items {
		entry := reflect.New(target.Type().Elem()).Elem()
		entryKey := itemKey(key, target.Len())
		if expand, found := shorthands[entry.Type()]; found {
			if several := expand(item.node.Value); several != nil {
				target.Set(reflect.AppendSlice(target, reflect.ValueOf(several)))
				continue
			}
		}
		l.decode(item, entryKey, f, entry)
		target.Set(reflect.Append(target, entry))
	}
}

func (l *loader) decodeEntry(v value, key string, target reflect.Value) {
	if entry, ok := reflect.TypeAssert[defaulter](target.Addr()); ok {
		entry.setDefaults()
	}
	fields := fieldsOf(target.Type())
	for _, f := range fields {
		if f.has(traitShort) && v.node.Kind == yaml.ScalarNode {
			l.decode(v, childKey(key, f.key), f, target.FieldByIndex(f.index))
			return
		}
	}
	members, ok := l.members(v, key, fields)
	if !ok {
		l.unusable[key] = true
	}
	for _, m := range members {
		inner := target.FieldByIndex(m.index)
		inner.SetZero()
		l.decode(m.value, childKey(key, m.key), m.field, inner)
	}
	for _, f := range fields {
		if inner := childKey(key, f.key); f.has(traitRequired) && !l.given(inner) && !l.misspelt[inner] {
			l.refuse(inner, "is missing; add it to this entry")
		}
	}
}

func (l *loader) decodeScalar(v value, key string, f field, target reflect.Value) {
	kind := scalarFor(target.Type())
	typed, err := v.text()
	if err == nil && v.node.Tag == nullTag && target.Type() != reflect.TypeFor[BlockAnswer]() {
		err = errors.New("is null") // which only block_answer has as a word of its own
	}
	if err != nil {
		l.refuse(key, "%v; write %s", err, kind.wanted)
		return
	}
	text, ok := l.insertSecrets(typed, key, v.from)
	if !ok {
		return
	}
	hasSecret := text != typed
	isFeed := f.has(traitFeed) && strings.Contains(text, "://")
	if f.has(traitPath) || f.has(traitFile) && !isFeed {
		if text, ok = l.resolvePath(text, key, f, v.from, hasSecret); !ok {
			return
		}
	}
	parsed, err := kind.parse(text)
	for _, check := range l.checks {
		if err == nil && check.Key == f.key {
			err = check.Accept(text)
		}
	}
	switch {
	case err == nil:
		target.Set(reflect.ValueOf(parsed).Convert(target.Type()))
	case hasSecret: // a parser's own words may quote a part of the value
		l.refuse(key, "is not valid with its secret filled in; it must be %s", kind.wanted)
	case errors.Is(err, errMalformed):
		l.refuse(key, "%s is not valid; write %s", show(typed, f), kind.wanted)
	default:
		l.refuse(key, "%s is not valid: %v", show(typed, f), err)
	}
}

func (l *loader) resolvePath(text, key string, f field, from *source, hasSecret bool) (path string, ok bool) {
	if strings.HasPrefix(text, "~") {
		l.refuse(key, "starts with ~, which only a shell understands; write the full path")
		return "", false
	}
	if strings.Contains(text, "://") {
		l.refuse(key, "is a URL; write the path of a local file")
		return "", false
	}
	path, err := filepath.Abs(from.resolve(text))
	if err != nil {
		l.refuse(key, "is relative, and the working directory is gone; write the full path")
		return "", false
	}
	// What looks like a key is refused even so, since the lists would log its path.
	mayBeSecret := hasSecret || f.has(traitSecret) && (strings.ContainsAny(text, "?=@") || secretLike.MatchString(text))
	if spared := f.has(traitFeed) && l.listsMayFail && !mayBeSecret; f.has(traitFile) && !spared {
		// What names no file may be a pasted key, or a feed's address without its scheme.
		shown := strconv.Quote(path)
		if mayBeSecret {
			shown = "the file"
		}
		l.checkFile(key, path, shown)
	}
	return path, l.usable(key)
}

// show returns a value as a message may repeat it.
func show(text string, f field) string {
	if f.has(traitSecret) || len(text) > maxShownLength || strings.ContainsAny(text, "?=@") || secretLike.MatchString(text) {
		return "the value"
	}
	return strconv.Quote(text)
}

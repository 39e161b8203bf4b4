package config

import (
	"encoding"
	"errors"
	"log/slog"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"phishguard/internal/domain"
)

// errMalformed is a parser's error when its scalar's wanted is remedy enough.
// Any other error gives its own remedy.
var errMalformed = errors.New("malformed")

// scalar is how one type of single value is read.
type scalar struct {
	wanted string // completes "write ..."
	parse  func(text string) (any, error)
}

func reads[T any](wanted string, parse func(string) (T, error)) scalar {
	return scalar{wanted, func(text string) (any, error) { return parse(text) }}
}

func oneOf[T ~string](choices ...T) scalar {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return reads("one of "+strings.Join(words, ", "), func(text string) (string, error) {
		if word := strings.ToLower(text); slices.Contains(words, word) {
			return word, nil
		}
		return "", errors.New(suggest(text, words))
	})
}

// scalars holds the types of single values. A type that is not here must
// implement encoding.TextUnmarshaler.
var scalars = map[reflect.Type]scalar{
	reflect.TypeFor[string]():         reads("some text", func(text string) (string, error) { return text, nil }),
	reflect.TypeFor[bool]():           reads("true or false", parseBool),
	reflect.TypeFor[*bool]():          reads("true or false", parseOptionalBool),
	reflect.TypeFor[int]():            reads("a whole number", parseCount),
	reflect.TypeFor[uint16]():         reads("a port from 1 to 65535", parsePort),
	reflect.TypeFor[time.Duration]():  reads("a time of 1s or more with its unit, such as 90s, 30m, 12h or 7d", parseDuration),
	reflect.TypeFor[Span]():           reads("a time of 1s or more with its unit, such as 30m, 12h or 7d, or off", parseSpan),
	reflect.TypeFor[ByteSize]():       reads("a size from 1KiB to 1GiB with its unit, such as 8MiB", parseByteSize),
	reflect.TypeFor[Budget]():         reads("a share of honest sites such as 0.001 or 0.1%, or off", parseBudget),
	reflect.TypeFor[TimeOfDay]():      reads("a time on the 24-hour clock, such as 08:30 or 21:00", parseTimeOfDay),
	reflect.TypeFor[time.Weekday]():   reads("a day such as mon, a range such as mon-fri, weekdays or weekend", parseWeekday),
	reflect.TypeFor[*time.Location](): reads("a zone such as Europe/Berlin (mind the capitals), UTC or local", parseTimezone),
	reflect.TypeFor[slog.Level]():     reads("one of debug, info, warn, error", parseLevel),
	reflect.TypeFor[netip.Addr]():     reads("one address without a port, such as 192.168.1.1", parseHostAddr),
	reflect.TypeFor[netip.Prefix]():   reads("an address or a range, such as 192.168.1.0/24", parsePrefix),
	reflect.TypeFor[netip.AddrPort](): reads(`an address and a port, such as 192.168.1.1:53 or "[fd00::1]:53", or ":53" for all addresses`, parseListener),
	reflect.TypeFor[domain.Name]():    reads("a domain name, such as example.com", parseName),
	reflect.TypeFor[Upstream]():       reads("a resolver such as 192.168.1.1:53, tls://9.9.9.9 or https://1.1.1.1/dns-query", parseUpstream),
	reflect.TypeFor[Rule]():           reads("a name, an address, a range or a URL", ParseRule),
	reflect.TypeFor[Client]():         reads("an address, a range such as 192.168.1.0/24, a MAC such as 02:00:00:00:00:01, or id:SECRET without a space", parseClient),
	reflect.TypeFor[LogFormat]():      oneOf(LogJSON, LogText),
	reflect.TypeFor[ListAction]():     oneOf(ListBlock, ListWarn),
	reflect.TypeFor[Mode]():           oneOf(Enforce, Monitor),
	reflect.TypeFor[BlockAnswer]():    oneOf(AnswerNXDomain, AnswerNull, AnswerPage),
}

// shorthands holds the types of which one word can stand for several entries.
// Each function returns a slice of its type, or nil for any other word.
var shorthands = map[reflect.Type]func(word string) any{
	reflect.TypeFor[time.Weekday](): expandDays,
}

func scalarFor(t reflect.Type) scalar {
	if known, found := scalars[t]; found {
		return known
	}
	return scalar{"a value as docs/configuration.md describes it", func(text string) (any, error) {
		parsed := reflect.New(t)
		err := parsed.Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
		return parsed.Elem().Interface(), err
	}}
}

var (
	onWords  = []string{"true", "yes", "on"}
	offWords = []string{"false", "no", "off", "none"}
)

func isOff(text string) bool { return slices.Contains(offWords, strings.ToLower(text)) }

func parseBool(text string) (bool, error) {
	switch {
	case text == "1" || slices.Contains(onWords, strings.ToLower(text)):
		return true, nil
	case text == "0" || isOff(text):
		return false, nil
	}
	return false, errMalformed
}

func parseOptionalBool(text string) (*bool, error) {
	on, err := parseBool(text)
	return &on, err
}

func parseCount(text string) (int, error) {
	count, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, errMalformed
	}
	return int(count), nil
}

func parseLevel(text string) (slog.Level, error) {
	var level slog.Level
	if strings.EqualFold(text, "warning") {
		return slog.LevelWarn, nil
	}
	if level.UnmarshalText([]byte(text)) != nil {
		return 0, errMalformed
	}
	return level, nil
}

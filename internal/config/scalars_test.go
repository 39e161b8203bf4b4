package config

import (
	"encoding"
	"fmt"
	"net/netip"
	"reflect"
	"testing"
	"time"
)

const refused = "refused"

// wantParsed checks what a type's parser makes of each text.
func wantParsed[T any](t *testing.T, results map[string]string) {
	t.Helper()
	for text, want := range results {
		got := refused
		if parsed, err := scalarFor(reflect.TypeFor[T]()).parse(text); err == nil {
			got = fmt.Sprint(parsed)
		}
		if got != want {
			t.Errorf("%v %q: got %s, want %s", reflect.TypeFor[T](), text, got, want)
		}
	}
}

func TestQuantities(t *testing.T) {
	wantParsed[time.Duration](t, map[string]string{
		"1s": "1s", "1h 30M": "1h30m0s", "7d": "168h0m0s", "1d12h": "36h0m0s",
		"30": refused, "0": refused, "500ms": refused, "-1h": refused, "1d12": refused, "1d.5": refused, "off": refused, "99999999d": refused,
	})
	wantParsed[Span](t, map[string]string{"off": "0", "No": "0", "false": "0", "1s": "1000000000", "0": refused, "on": refused})
	wantParsed[ByteSize](t, map[string]string{
		"8MiB": "8388608", "8 mb": "8000000", "1.5k": "1536", "8": refused, "2GiB": refused, "-1MiB": refused, "1,5MB": refused,
	})
	wantParsed[Budget](t, map[string]string{
		"0.001": "0.001", "1e-4": "0.0001", "0.1%": "0.001", "0.07 %": "0.0007", "off": "0", "no": "0",
		"0": refused, "1": refused, "0,001": refused, "NaN": refused, "-0.1": refused, "true": refused,
	})
	wantParsed[TimeOfDay](t, map[string]string{"08:30": "510", "8:30": "510", "24:00": "0", "25:00": refused, "830": refused, "9pm": refused})
	wantParsed[bool](t, map[string]string{"Yes": "true", "on": "true", "OFF": "false", "maybe": refused})
	wantParsed[int](t, map[string]string{"010": "10", "-1": refused, "4294967296": refused})
	wantParsed[*time.Location](t, map[string]string{"Asia/Tokyo": "Asia/Tokyo", "utc": "UTC", "../etc": refused})
}

func TestAddresses(t *testing.T) {
	wantParsed[netip.AddrPort](t, map[string]string{
		":53": "[::]:53", "localhost:53": "127.0.0.1:53", "[::ffff:10.0.0.1]:53": "10.0.0.1:53", "[fe80::1%lan]:53": "[fe80::1%lan]:53",
		"53": refused, "::1:53": refused, "router:53": refused, "10.0.0.1:": refused,
	})
	wantParsed[netip.Prefix](t, map[string]string{
		"10.1.2.3/8": "10.0.0.0/8", "10.1.2.3": "10.1.2.3/32", "::ffff:10.1.2.3": "10.1.2.3/32", "FD00::1/8": "fd00::/8",
		"10.0.0.0/33": refused, "010.0.0.1": refused, "10.0.0.*": refused, "fe80::1%lan": refused,
	})
	wantParsed[Upstream](t, map[string]string{
		"192.0.2.1": "udp://192.0.2.1", "2001:db8::1": "udp://[2001:db8::1]", "TCP://[2001:db8::1]:54": "tcp://[2001:db8::1]:54",
		"tls://192.0.2.1:853#DNS.example": "tls://192.0.2.1#dns.example", "quic://dns.example/": "quic://dns.example",
		"https://dns.example": "https://dns.example/dns-query", "https://dns.example:8443/secret": "https://dns.example:8443",
		"192.0.2.1#5335": refused, "192.0.2.1@853": refused, "192.0.2": refused, "http://192.0.2.1": refused, "tls://": refused,
		"tls://192.0.2.1/path": refused, "192.0.2.1:0": refused, "0.0.0.0": refused, "google": refused, "tls://a.example#b.example": refused,
	})
	upstream, _ := parseUpstream("https://192.0.2.1/secret#dns.example")
	if want := (Upstream{HTTPS, netip.MustParseAddr("192.0.2.1"), "dns.example", 443, "/secret"}); upstream != want {
		t.Errorf("got %#v", upstream)
	}
}

func TestRules(t *testing.T) {
	results := map[string]string{
		"Bad.Example.": "bad.example", "bücher.example": "xn--bcher-kva.example", "203.0.113.7": "203.0.113.7", "203.0.113.7/24": "203.0.113.0/24",
		"https://bad.example/": "bad.example", "http://203.0.113.7": "203.0.113.7", "http://[2001:db8::1]/": "2001:db8::1",
		"bad.example/a/../b": "http://bad.example/b", "https://bad.example/?id=1": "https://bad.example/?id=1",
		"https://bad.example:8443": "https://bad.example:8443/", "203.0.113.7/login": "http://203.0.113.7/login",
	}
	for _, text := range []string{
		"", "*", "*.bad.example", ".bad.example", "||bad.example^", "bad.*", "/bad/", "bad.example/*", "203.0.113.0/33", "203.0.113", "203.0.113.300",
		"10.0.0/8", "203.0.113.1-9", "boss@bad.example", "https://good.example@bad.example/", "ftp://bad.example/", "0.0.0.0 bad.example",
	} {
		results[text] = refused
	}
	wantParsed[Rule](t, results)
	for text := range results {
		if rule, err := ParseRule(text); err == nil {
			if again, err := ParseRule(rule.String()); err != nil || !reflect.DeepEqual(again, rule) {
				t.Errorf("%q does not read back from %q: %v", text, rule, err)
			}
		}
	}
}

// YAML takes these for numbers, booleans and null.
func TestValuesNeedNoQuotes(t *testing.T) {
	cfg := mustParse(t, `
policies:
  - {name: 2024, block: [no], block_answer: null, stop_bypass: no}
networks:
  - clients: [12:34:56:12:34:56, 02-AB-00-00-00-01, 0200.0000.0002, fd00::/8, "::1"]
    policy: 2024
    schedule: [{days: [Friday-mon, wed], from: 21:30, to: 7:00, policy: default}]`)
	policy, network := cfg.Policies[1], cfg.Networks[0]
	wantPrinted(t, []any{policy.Name, policy.Block, policy.BlockAnswer, policy.StopBypass}, "[2024 [no] null false]")
	clients := network.Clients
	wantPrinted(t, []any{clients[0].MAC, clients[1].MAC, clients[2].MAC, clients[3].Prefix, clients[4].Prefix},
		"[12:34:56:12:34:56 02:ab:00:00:00:01 02:00:00:00:00:02 fd00::/8 ::1/128]")
	wantPrinted(t, network.Schedule, "[{[Friday Saturday Sunday Monday Wednesday] 1290 420 default}]")
}

func TestEveryKeyCanBeRead(t *testing.T) {
	for f := range allKeys(configType) {
		single := f.typ
		if single.Kind() == reflect.Slice {
			single = single.Elem()
		}
		_, known := scalars[single]
		if !known && !isMapping(single) && !reflect.PointerTo(single).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
			t.Errorf("%s: add %v to scalars, or give it UnmarshalText", f.key, single)
		}
		if f.typ == reflect.TypeFor[[]netip.AddrPort]() && !f.has(traitTCP) && !f.has(traitUDP) {
			t.Errorf(`%s: tag the listener with config:"tcp" or config:"udp"`, f.key)
		}
	}
}

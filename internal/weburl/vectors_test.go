package weburl_test

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"phishguard/internal/domain"
	"phishguard/internal/testkit"
	"phishguard/internal/weburl"
)

var (
	webScheme = regexp.MustCompile(`^https?:`)
	// absolute matches the inputs whose meaning does not depend on a base URL.
	absolute = regexp.MustCompile(`(?i)^[\x00- ]*https?:[/\\]{2}`)
	// numericSuffix matches names such as "a.09..", under no top-level domain.
	numericSuffix = regexp.MustCompile(`\.[0-9]+\.\.$`)
)

// resolvable reports whether a browser could find the host: WHATWG also lets
// through hosts such as "a!b", which no resolver is ever asked for.
func resolvable(host string) bool {
	_, err := domain.Parse(strings.TrimRight(host, "."))
	return err == nil && !numericSuffix.MatchString(host) || strings.HasPrefix(host, "[")
}

func TestWHATWGVectors(t *testing.T) {
	tried := 0
	for _, vector := range testkit.Vectors[struct {
		Input, Hostname, Port, Pathname, Search string
		Base                                    *string
		Failure                                 bool
	}](t, "urltestdata.json") {
		if !absolute.MatchString(vector.Input) && (vector.Base != nil || !webScheme.MatchString(vector.Input)) {
			continue
		}
		tried++
		got, err := weburl.Parse(vector.Input)
		if refuse := vector.Failure || !resolvable(vector.Hostname); refuse || err != nil {
			if refuse != (err != nil) {
				t.Errorf("Parse(%+q) = %v, %v; want refusal: %v", vector.Input, got.String(), err, refuse)
			}
			continue
		}
		wantHost := strings.TrimRight(vector.Hostname, ".")
		if addr, err := netip.ParseAddr(strings.Trim(wantHost, "[]")); err == nil {
			wantHost = weburl.Host{Addr: addr.Unmap()}.String()
		}
		if got.Host.String() != wantHost || vector.Port != "" && strconv.Itoa(int(got.Port)) != vector.Port {
			t.Errorf("Parse(%+q) goes to %s port %d, want %s port %q", vector.Input, got.Host, got.Port, wantHost, vector.Port)
		}
		// What a list holds as typed must match what the browser then sends.
		if path, query := weburl.CanonicalTarget(vector.Pathname + vector.Search); got.Path != path || got.Query != query && got.Query != "?" {
			t.Errorf("Parse(%+q) has target %q, but the browser's is %q", vector.Input, got.Path+got.Query, path+query)
		}
	}
	if tried < 300 {
		t.Errorf("only %d cases were tried", tried)
	}
}

func TestSafeBrowsingCanonicalVectors(t *testing.T) {
	for _, vector := range testkit.Vectors[struct{ Input, Expected string }](t, "safebrowsing-canonical.json") {
		got, err := weburl.Parse(vector.Input)
		_, rest, _ := strings.Cut(vector.Expected, "://")
		host, target, _ := strings.Cut(rest, "/")
		if path, query := weburl.CanonicalTarget("/" + target); path+query != "/"+target {
			t.Errorf("the canonical target %q became %q", "/"+target, path+query)
		}
		if !resolvable(host) {
			if err == nil {
				t.Errorf("Parse(%q) accepted a host that no browser can reach", vector.Input)
			}
			continue
		}
		if text := got.Host.String() + got.Path + got.Query; text != rest || got.Secure != strings.HasPrefix(vector.Expected, "https") {
			t.Errorf("Parse(%q) = %q, %v; want %q", vector.Input, got.String(), err, vector.Expected)
		}
	}
}

func TestSafeBrowsingExpressionVectors(t *testing.T) {
	for _, vector := range testkit.Vectors[struct {
		Input    string
		Expected []string
	}](t, "safebrowsing-expressions.json") {
		url, err := weburl.Parse(vector.Input)
		var got []string
		for expression := range url.Expressions() {
			got = append(got, expression.String())
		}
		if err != nil || !slices.Equal(got, vector.Expected) {
			t.Errorf("%q gives %q, %v; want %q", vector.Input, got, err, vector.Expected)
		}
	}
}

// Package weburl owns the canonical form of an http or https URL. The host is
// the one that a browser would contact (WHATWG URL). The path and query are in
// Safe Browsing's form, so that escapes and dot segments hide nothing from a
// list or the classifier. The form is for judging: requests go on as they came.
package weburl

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"phishguard/internal/domain"
)

// MaxLength is the longest URL that Parse accepts. It is Chromium's limit.
const MaxLength = 2 << 20

// ErrInvalid is wrapped by every error of Parse.
var ErrInvalid = errors.New("not a valid http or https URL")

// Host is a name or an address. Exactly one of the two is set.
type Host struct {
	Name domain.Name
	Addr netip.Addr
}

// URL is a canonical URL. Its fragment and credentials are dropped.
type URL struct {
	Host
	Path string // starts with "/"
	// Query is empty or starts with "?".
	Query  string
	Port   uint16 // 80 or 443 when the URL names none
	Secure bool
	// HasUser is whether the URL had "something@" before its host.
	HasUser bool
}

var lineNoise = strings.NewReplacer("\t", "", "\n", "", "\r", "")

// Parse reads a URL. One without a scheme is taken as http, as an address bar
// takes it. Canonical input is not copied.
func Parse(text string) (URL, error) {
	if len(text) > MaxLength {
		return URL{}, fmt.Errorf("%w: it is longer than %d bytes", ErrInvalid, MaxLength)
	}
	text = strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
	if strings.ContainsAny(text, "\t\n\r") {
		text = lineNoise.Replace(text)
	}
	text, _, _ = strings.Cut(text, "#")
	rest, secure, err := cutScheme(text)
	if err != nil {
		return URL{}, err
	}
	u := URL{Secure: secure}
	authority := rest
	if end := strings.IndexAny(rest, `/\?`); end >= 0 {
		authority = rest[:end]
	}
	u.Path, u.Query = CanonicalTarget(rest[len(authority):])
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		u.HasUser, authority = at > 0, authority[at+1:]
	}
	if u.Host, u.Port, err = ParseAuthority(authority, u.defaultPort()); err != nil {
		return URL{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return u, nil
}

// cutScheme returns what follows the scheme and its slashes.
func cutScheme(text string) (rest string, secure bool, err error) {
	scheme, rest, found := strings.Cut(text, ":")
	secure = strings.EqualFold(scheme, "https")
	switch {
	case found && (secure || strings.EqualFold(scheme, "http")):
		return strings.TrimLeft(rest, `/\`), secure, nil
	case found && !strings.ContainsAny(scheme, `./\?[@`) && (rest == "" || !isDigit(rest[0])):
		// "mailto:a@b.example" has a scheme, and "localhost:8080" has a port.
		return "", false, fmt.Errorf("%w: it has another scheme", ErrInvalid)
	}
	return strings.TrimPrefix(text, "//"), false, nil
}

func (u *URL) defaultPort() uint16 {
	if u.Secure {
		return 443
	}
	return 80
}

// Origin returns the scheme, the host and any unusual port.
func (u *URL) Origin() string {
	origin := "http://" + u.Host.String()
	if u.Secure {
		origin = "https://" + u.Host.String()
	}
	if u.Port != u.defaultPort() {
		origin += ":" + strconv.Itoa(int(u.Port))
	}
	return origin
}

// String returns the whole URL. Logs use WithoutQuery.
func (u *URL) String() string { return u.WithoutQuery() + u.Query }

// WithoutQuery returns the URL less its query, which often names the victim.
func (u *URL) WithoutQuery() string { return u.Origin() + u.Path }

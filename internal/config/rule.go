package config

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"unicode"

	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

var errSeveral = errors.New("write one entry at a time, as in [a.example, b.example]")

// String returns the rule in a form that ParseRule reads back.
func (r Rule) String() string {
	switch {
	case r.URL != nil:
		return r.URL.String()
	case r.Prefix.IsSingleIP():
		return r.Prefix.Addr().String()
	case r.Prefix.IsValid():
		return r.Prefix.String()
	}
	return string(r.Name)
}

// ParseRule reads an entry of allow or block. A URL without a path, query or
// unusual port is how a browser copies a site's address, so it stands for its
// host and holds in DNS too. The error says what to write instead.
func ParseRule(text string) (Rule, error) {
	text = strings.TrimSpace(text)
	if prefix, err := parsePrefix(text); err == nil {
		return Rule{Prefix: prefix}, nil
	}
	host, path, isURL := strings.Cut(text, "/")
	isNumeric := func(part string) bool { return part != "" && strings.Trim(part, "0123456789.") == "" }
	if _, err := netip.ParseAddr(host); (err == nil || isNumeric(host)) && isNumeric(path) {
		return Rule{}, errors.New("write a whole address and up to 32 bits for IPv4 or 128 for IPv6, such as 203.0.113.0/24")
	}
	if isURL {
		return parseURLRule(text)
	}
	name, err := parseBareName(text)
	return Rule{Name: name}, err
}

func parseURLRule(text string) (Rule, error) {
	switch {
	case strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "//"):
		return Rule{}, errors.New("write a name or a whole URL; regular expressions belong in a list file")
	case strings.Contains(text, "*"):
		return Rule{}, errors.New("leave out the *: a name covers its subdomains, and a URL all that is below its path")
	case strings.ContainsFunc(text, unicode.IsSpace):
		return Rule{}, errSeveral
	}
	url, err := weburl.Parse(text)
	if err != nil {
		return Rule{}, errors.New("write a URL such as https://example.com/path")
	}
	if url.HasUser {
		return Rule{}, errors.New("leave out the part up to the @, which is not the site")
	}
	if !url.Addr.IsValid() {
		if _, err := parseBareName(string(url.Name)); err != nil {
			return Rule{}, err
		}
	}
	switch {
	case url.Path != "/" || url.Query != "" || url.Port != 80 && url.Port != 443:
		return Rule{URL: &url}, nil
	case url.Addr.IsValid():
		prefix, err := parsePrefix(url.Addr.String())
		return Rule{Prefix: prefix}, err
	}
	return Rule{Name: url.Name}, nil
}

// parseName reads a name, or a pasted URL that holds no more than a name.
func parseName(text string) (domain.Name, error) {
	rule, err := ParseRule(text)
	switch {
	case err != nil:
		return "", err
	case rule.URL != nil && rule.URL.Name != "":
		return "", fmt.Errorf("write the name alone, as in %s", rule.URL.Name)
	case rule.Name == "":
		return "", errMalformed
	}
	return rule.Name, nil
}

func parseBareName(text string) (domain.Name, error) {
	// Other filters write these for subdomains, some with the name itself and some without.
	if rest := strings.Trim(text, "*.|^"); rest != strings.TrimSuffix(text, ".") {
		if name, err := domain.Parse(rest); err == nil && !strings.HasSuffix(text, "*") {
			return "", fmt.Errorf("write %s, which covers the name and all its subdomains", name)
		}
	}
	if strings.ContainsAny(text, ",; \t") {
		return "", errSeveral
	}
	if strings.HasPrefix(text, "-") {
		return "", errors.New("put a space after the dash that starts an entry")
	}
	name, err := domain.Parse(text)
	if err != nil {
		return "", fmt.Errorf("%w; write one such as example.com", err)
	}
	if top := name[strings.LastIndexByte(string(name), '.')+1:]; strings.Trim(string(top), "0123456789-") == "" {
		return "", errors.New("write a whole address such as 203.0.113.7, a range such as 203.0.113.0/24, or a name")
	}
	return name, nil
}

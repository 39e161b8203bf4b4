package config

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

const standardDoHPath = "/dns-query"

var standardPorts = map[Transport]uint16{UDP: 53, TCP: 53, TLS: 853, HTTPS: 443, QUIC: 853}

// String returns the upstream for logs and metric labels. It leaves out an
// unusual path, which often holds an account's id.
func (u Upstream) String() string {
	host, certificateName := u.Host, ""
	if u.Addr.IsValid() {
		host = u.Addr.String()
		if u.Host != "" && u.Host != u.Addr.WithZone("").String() {
			certificateName = "#" + u.Host
		}
	}
	authority := net.JoinHostPort(host, strconv.Itoa(int(u.Port)))
	authority = strings.TrimSuffix(authority, ":"+strconv.Itoa(int(standardPorts[u.Transport])))
	if u.Path == standardDoHPath {
		authority += u.Path
	}
	return string(u.Transport) + "://" + authority + certificateName
}

func parseUpstream(text string) (Upstream, error) {
	scheme, rest, hasScheme := strings.Cut(text, "://")
	if !hasScheme {
		scheme, rest = string(UDP), text
	}
	upstream := Upstream{Transport: Transport(strings.ToLower(scheme))}
	if upstream.Port = standardPorts[upstream.Transport]; upstream.Port == 0 {
		return Upstream{}, errors.New("start it with udp://, tcp://, tls://, https:// or quic://")
	}
	rest, certificateName, hasName := strings.Cut(rest, "#")
	authority, path, _ := strings.Cut(rest, "/")
	if strings.ContainsAny(rest, "?@") {
		return Upstream{}, errors.New("leave out the part with ? or @; a port follows a colon, and a certificate's name a #")
	}
	if err := upstream.setAuthority(authority); err != nil {
		return Upstream{}, err
	}
	if hasName {
		if err := upstream.setCertificateName(certificateName); err != nil {
			return Upstream{}, err
		}
	}
	path, err := url.PathUnescape(path)
	switch {
	case err != nil || path != "" && upstream.Transport != HTTPS:
		return Upstream{}, errMalformed
	case upstream.Transport == HTTPS:
		upstream.Path = "/" + cmp.Or(path, standardDoHPath[1:])
	}
	return upstream, nil
}

func (u *Upstream) setAuthority(authority string) error {
	host, port, err := net.SplitHostPort(authority)
	if err != nil {
		host = strings.TrimSuffix(strings.TrimPrefix(authority, "["), "]")
	} else if u.Port, err = parsePort(port); err != nil {
		return err
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		if u.Addr = addr.Unmap(); u.Addr.IsUnspecified() || u.Addr.IsMulticast() {
			return errMalformed
		}
		u.Host = u.Addr.WithZone("").String()
		return nil
	}
	name, err := parseName(host)
	if u.Host = string(name); name == "localhost" {
		u.Addr = loopbackAddr
	} else if err != nil || name.Parent() == "" {
		return errMalformed
	}
	return nil
}

func (u *Upstream) setCertificateName(text string) error {
	name, err := parseName(text)
	if err != nil || !u.Addr.IsValid() || u.Transport == UDP || u.Transport == TCP {
		return errors.New("a # joins an encrypted resolver's address to its name, as in tls://9.9.9.9#dns.quad9.net; a port follows a colon")
	}
	u.Host = string(name)
	return nil
}

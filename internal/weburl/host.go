package weburl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"phishguard/internal/domain"
)

var (
	errAddress = errors.New("the host is not a valid address")
	errPort    = errors.New("the port is not a number from 0 to 65535")
)

// String returns the host as it stands in a URL.
func (h Host) String() string {
	switch {
	case h.Addr.Is6():
		return "[" + h.Addr.String() + "]"
	case h.Addr.Is4():
		return h.Addr.String()
	}
	return string(h.Name)
}

// ParseAuthority reads "host" or "host:port", as in a URL, a Host header or a
// CONNECT request.
func ParseAuthority(authority string, defaultPort uint16) (Host, uint16, error) {
	port := defaultPort
	if colon := strings.LastIndexByte(authority, ':'); colon > strings.LastIndexByte(authority, ']') {
		if digits := authority[colon+1:]; digits != "" {
			number, err := strconv.ParseUint(digits, 10, 16)
			if err != nil {
				return Host{}, 0, errPort
			}
			port = uint16(number)
		}
		authority = authority[:colon]
	}
	host, err := ParseHost(authority)
	return host, port, err
}

// ParseHost reads a name, an IPv6 address in brackets, or an IPv4 address in
// any of the forms that browsers accept (0x7f.1, 2130706433).
func ParseHost(text string) (Host, error) {
	if inner, ok := strings.CutPrefix(text, "["); ok {
		inner, closed := strings.CutSuffix(inner, "]")
		addr, err := netip.ParseAddr(inner)
		if !closed || err != nil || !addr.Is6() || addr.Zone() != "" {
			return Host{}, errAddress
		}
		return Host{Addr: addr.Unmap()}, nil
	}
	text, err := url.PathUnescape(text)
	if err != nil {
		return Host{}, fmt.Errorf("%w: it contains %q", domain.ErrInvalid, '%')
	}
	if text, err = domain.ToASCII(text); err != nil {
		return Host{}, err
	}
	text = strings.TrimRight(text, ".")
	if endsInNumber(text) {
		addr, err := parseIPv4(text)
		return Host{Addr: addr}, err
	}
	name, err := domain.Parse(text)
	return Host{Name: name}, err
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func endsInNumber(host string) bool {
	last := host[strings.LastIndexByte(host, '.')+1:]
	if last == "" || !isDigit(last[0]) {
		return false
	}
	if hex, ok := strings.CutPrefix(last, "0x"); ok {
		return strings.Trim(hex, "0123456789abcdef") == ""
	}
	return strings.Trim(last, "0123456789") == ""
}

// parseIPv4 follows inet_aton: up to four numbers, of which the last fills the
// bytes that remain.
func parseIPv4(host string) (netip.Addr, error) {
	var value uint64
	for bitsLeft, more := 32, true; more; bitsLeft -= 8 {
		var part string
		part, host, more = strings.Cut(host, ".")
		width := bitsLeft
		if more {
			width = 8
		}
		number, err := parseIPv4Number(part)
		if err != nil || bitsLeft == 0 || number>>width != 0 {
			return netip.Addr{}, errAddress
		}
		value |= number << (bitsLeft - width)
	}
	var bytes [4]byte
	binary.BigEndian.PutUint32(bytes[:], uint32(value))
	return netip.AddrFrom4(bytes), nil
}

func parseIPv4Number(part string) (uint64, error) {
	switch {
	case part == "0x":
		return 0, nil
	case strings.HasPrefix(part, "0x"):
		return strconv.ParseUint(part[2:], 16, 32)
	case strings.HasPrefix(part, "0"):
		return strconv.ParseUint(part, 8, 32)
	}
	return strconv.ParseUint(part, 10, 32)
}

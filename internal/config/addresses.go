package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// minClientIDLength makes an id too long to guess, if it is random.
const minClientIDLength = 16

const clientIDPrefix = "id:"

var errPort = errors.New("write a port from 1 to 65535")

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errPort
	}
	return uint16(port), nil
}

// parseHostAddr reads the address of one host.
func parseHostAddr(text string) (netip.Addr, error) {
	addr, err := netip.ParseAddr(text)
	if addr = addr.Unmap(); err != nil || addr.IsUnspecified() || addr.IsMulticast() || addr.Zone() != "" {
		return netip.Addr{}, errMalformed
	}
	return addr, nil
}

func parsePrefix(text string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(text); err == nil {
		text += "/" + strconv.Itoa(addr.BitLen())
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return netip.Prefix{}, errMalformed
	}
	if prefix = prefix.Masked(); prefix.Addr().Is4In6() {
		return netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96), nil
	}
	return prefix, nil
}

// parseListener allows port 0, with which the system picks a free port.
func parseListener(text string) (netip.AddrPort, error) {
	host, portText, err := net.SplitHostPort(text)
	if err != nil {
		return netip.AddrPort{}, errMalformed
	}
	switch strings.ToLower(host) {
	case "":
		host = "::"
	case "localhost":
		host = loopbackAddr.String()
	}
	addr, err := netip.ParseAddr(host)
	if err != nil || addr.IsMulticast() {
		return netip.AddrPort{}, errMalformed
	}
	port, err := parsePort(portText)
	if err != nil && portText != "0" {
		return netip.AddrPort{}, err
	}
	return netip.AddrPortFrom(addr.Unmap(), port), nil
}

// String returns the address as six lower-case pairs between colons.
func (m MAC) String() string { return net.HardwareAddr(m[:]).String() }

func hasClientIDPrefix(text string) bool {
	return strings.HasPrefix(strings.ToLower(text), clientIDPrefix)
}

func parseClient(text string) (Client, error) {
	if hasClientIDPrefix(text) {
		id, err := parseClientID(text[len(clientIDPrefix):])
		return Client{ID: id}, err
	}
	if hardware, err := net.ParseMAC(text); err == nil && len(hardware) == len(MAC{}) && MAC(hardware) != (MAC{}) {
		return Client{MAC: MAC(hardware)}, nil
	}
	prefix, err := parsePrefix(text)
	return Client{Prefix: prefix}, err
}

func parseClientID(text string) (string, error) {
	const maxLabelLength = 63
	id := strings.ToLower(strings.TrimSpace(text))
	isLabel := strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789-") == "" && strings.Trim(id, "-") == id
	if !isLabel || len(id) < minClientIDLength || len(id) > maxLabelLength {
		return "", fmt.Errorf("a client id is a secret of %d to %d letters, digits and inner hyphens; make one with: openssl rand -hex 16",
			minClientIDLength, maxLabelLength)
	}
	return id, nil
}

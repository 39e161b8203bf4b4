//go:build !linux

package firewall

import (
	"errors"
	"net/netip"
)

var errNotLinux = errors.New("interception needs Linux; remove intercept.interfaces, and give devices this machine as their DNS server")

// Gate exists only on Linux.
type Gate struct{}

// OpenGate fails.
func OpenGate(Ports) (*Gate, error) { return nil, errNotLinux }

// Run fails.
func (*Gate) Run(func(Packet)) error { return errNotLinux }

// Close fails.
func (*Gate) Close() error { return errNotLinux }

// Text fails.
func Text(*Plan) (string, error) { return "", errNotLinux }

// Install fails.
func Install(*Plan, []netip.Addr) error { return errNotLinux }

// Renew fails.
func Renew(*Plan, []netip.Addr) error { return errNotLinux }

// Spare fails.
func Spare(_, _ netip.Addr) error { return errNotLinux }

// Remove fails.
func Remove() error { return errNotLinux }

// Passages fails.
func Passages() (map[Path]Passage, error) { return nil, errNotLinux }

// Installed fails.
func Installed() (Fingerprint, error) { return Fingerprint{}, errNotLinux }

// Excused fails.
func Excused() ([]netip.Addr, error) { return nil, errNotLinux }

// InForce fails.
func InForce() ([]string, error) { return nil, errNotLinux }

// StatelessInputChains fails.
func StatelessInputChains() ([]string, error) { return nil, errNotLinux }

package listen

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

var socketConfig = net.ListenConfig{Control: bindEvenIfDown}

// TCP listens on address, even if no interface has it yet. [::] stands for
// every address of both families, and 0.0.0.0 for those of IPv4.
func TCP(address netip.AddrPort) (*net.TCPListener, error) {
	listener, err := socketConfig.Listen(context.Background(), family("tcp", address), address.String())
	if err != nil {
		return nil, explain(err, "tcp", address)
	}
	return listener.(*net.TCPListener), nil
}

// UDP is TCP's counterpart for datagrams.
func UDP(address netip.AddrPort) (*net.UDPConn, error) {
	conn, err := socketConfig.ListenPacket(context.Background(), family("udp", address), address.String())
	if err != nil {
		return nil, explain(err, "udp", address)
	}
	return conn.(*net.UDPConn), nil
}

func family(protocol string, address netip.AddrPort) string {
	if address.Addr().Is4() {
		return protocol + "4"
	}
	return protocol
}

// IsTaken reports whether err says that another socket has the port.
func IsTaken(err error) bool { return errors.Is(err, syscall.EADDRINUSE) }

func explain(err error, protocol string, address netip.AddrPort) error {
	switch {
	case IsTaken(err):
		holder, _ := HolderOf(protocol, address)
		return fmt.Errorf("%w; %s", err, holder.Remedy())
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("%w; ports below 1024 need root or CAP_NET_BIND_SERVICE", err)
	}
	return err
}

// Process is a running program. Where our privileges do not show it, its ID is
// zero, and its Name is that of its user, if that is not root.
type Process struct {
	Name string
	ID   int
}

// IsPhishguard reports whether the process is a daemon like this one, whose
// file may have been renamed.
func (p Process) IsPhishguard() bool {
	return strings.HasPrefix(p.Name, "phishguard") || p.Name == fmt.Sprintf("%.15s", filepath.Base(os.Args[0]))
}

// Remedy says what to do about a port that the process holds.
func (p Process) Remedy() string {
	remedy := "stop it, or choose another address"
	switch p.Name {
	case "systemd-resolve": // its user's name too; the kernel cuts a program's at 15 bytes
		remedy = "listen on the LAN address alone, or set DNSStubListener=no in /etc/systemd/resolved.conf"
	case "dnsmasq":
		remedy = "on a router, leave it the port and use intercept.interfaces; otherwise listen on another port, or set port=0 in dnsmasq's config"
	}
	switch {
	case p.ID == os.Getpid():
		return "another of this daemon's listeners holds it; restart the daemon to move it"
	case p.ID != 0:
		return fmt.Sprintf("%s (process %d) holds it: %s", p.Name, p.ID, remedy)
	case p.Name != "":
		return fmt.Sprintf("a program of the user %s holds it: %s", p.Name, remedy)
	}
	return "`phishguard doctor`, run as root, names the program that holds it: " + remedy
}

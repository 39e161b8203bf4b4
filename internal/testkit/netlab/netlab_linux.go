// Package netlab builds a router, its LANs and an internet out of network
// namespaces, for tests and benchmarks. The calling process is the laptop. It
// must have network and mount namespaces of its own, so nothing has a way out.
//
//	laptop, camera ── br-lan ───┐        ┌── wan ── internet
//	guest ─────────── br-guest ─┴ router ┴── vpn ── branch
package netlab

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// Host is a network namespace.
type Host string

// The hosts.
const (
	Laptop   Host = "laptop"
	Camera   Host = "camera"
	Guest    Host = "guest"
	Router   Host = "router"
	Internet Host = "internet"
	Branch   Host = "branch"
)

// Addresses that the internet has. The branch office, behind the VPN, has public ones too.
const (
	Site4     = "203.0.113.10"
	Site6     = "2001:db8:e::10"
	Resolver4 = "203.0.113.53"
	Resolver6 = "2001:db8:e::53"
	Listed4   = "203.0.113.66"
	Listed6   = "2001:db8:e::66"
	DoH4      = "9.9.9.9"
	DoH6      = "2620:fe::fe"
	Branch4   = "198.51.100.10"
	Branch6   = "2001:db8:c::10"
)

// links are the router's interfaces and the hosts on them. The WAN has a
// private address, as behind a modem.
var links = []struct {
	name, prefix4, prefix6 string
	routerNumber           int
	hosts                  map[Host]int
}{
	{"br-lan", "192.168.1.", "2001:db8:1::", 1, map[Host]int{Laptop: 10, Camera: 66}},
	{"br-guest", "192.168.20.", "2001:db8:20::", 1, map[Host]int{Guest: 10}},
	{"wan", "192.168.0.", "2001:db8:f::", 2, map[Host]int{Internet: 1}},
	{"vpn", "10.8.0.", "2001:db8:8::", 1, map[Host]int{Branch: 2}},
}

// Build makes the network. It ends with the process.
func Build() error {
	if interfaces, err := net.Interfaces(); err != nil || len(interfaces) > 1 && hasAddress(interfaces[1:]) {
		return errors.New("this network namespace is in use, and not ours to change")
	}
	if err := errors.Join(os.MkdirAll("/run/netns", 0o755), unix.Mount("tmpfs", "/run/netns", "tmpfs", 0, "")); err != nil {
		return err
	}
	for _, host := range hosts {
		if err := host.create(); err != nil {
			return err
		}
	}
	steps := wiring()
	if err := Router.IP(steps[Router]...); err != nil { // first, as it makes the others' interfaces
		return err
	}
	delete(steps, Router)
	for _, host := range hosts {
		if err := host.IP(append(steps[host], "link set lo up")...); err != nil {
			return err
		}
	}
	return errors.Join(Router.Set("ipv4/ip_forward=1", "ipv4/conf/all/rp_filter=1", "ipv6/conf/all/forwarding=1"), FilterBridges(false))
}

// FilterBridges sends the router's bridged traffic through its IP firewall, as
// Docker does, if the kernel can.
func FilterBridges(on bool) error {
	value := map[bool]string{false: "0", true: "1"}[on]
	if err := Router.Set("bridge/bridge-nf-call-iptables="+value, "bridge/bridge-nf-call-ip6tables="+value); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

var hosts = []Host{Laptop, Router, Camera, Guest, Internet, Branch}

// wiring returns each host's commands for ip(8).
func wiring() map[Host][]string {
	steps := map[Host][]string{}
	add := func(host Host, format string, arguments ...any) {
		steps[host] = append(steps[host], fmt.Sprintf(format, arguments...))
	}
	for index, link := range links {
		addAddresses := func(host Host, device string, number int) {
			add(host, "addr add %s%d/24 dev %s\naddr add %s%[2]d/64 dev %[3]s\nlink set %[3]s up", link.prefix4, number, device, link.prefix6)
		}
		add(Router, "link add %s type bridge mcast_snooping 0", link.name)
		addAddresses(Router, link.name, link.routerNumber)
		for host, number := range link.hosts {
			add(Router, "link add to-%s up master %s type veth peer name eth0 address 02:00:00:00:%02d:%02d netns %[1]s", host, link.name, index, number)
			addAddresses(host, "eth0", number)
			add(host, "route add default via %s%d\nroute add default via %s%[2]d", link.prefix4, link.routerNumber, link.prefix6)
		}
	}
	add(Router, "addr add fe80::1/64 dev br-lan\nroute add default via 192.168.0.1\nroute add default via 2001:db8:f::1")
	add(Router, "route add %s via 10.8.0.2\nroute add %s via 2001:db8:8::2", Branch4, Branch6)
	add(Branch, "addr add %s dev lo\naddr add %s dev lo", Branch4, Branch6)
	for _, address := range []string{Site4, Site6, Resolver4, Resolver6, Listed4, Listed6, DoH4, DoH6} {
		add(Internet, "addr add %s dev lo", address)
	}
	return steps
}

func hasAddress(interfaces []net.Interface) bool {
	for _, iface := range interfaces {
		if addresses, _ := iface.Addrs(); len(addresses) > 0 {
			return true
		}
	}
	return false
}

func (h Host) create() error {
	command := exec.Command("ip", "netns", "add", string(h))
	if h == Laptop {
		command = exec.Command("ip", "netns", "attach", string(h), fmt.Sprint(os.Getpid()))
	}
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("making the %s: %w: %s", h, err, output)
	}
	return h.Set("ipv6/conf/default/accept_dad=0", "ipv4/icmp_ratelimit=0", "ipv6/icmp/ratelimit=0")
}

// Set changes settings below /proc/sys/net, each given as "path=value".
func (h Host) Set(settings ...string) error {
	return h.Do(func() (err error) {
		for _, setting := range settings {
			path, value, _ := strings.Cut(setting, "=")
			err = errors.Join(err, os.WriteFile("/proc/sys/net/"+path, []byte(value), 0))
		}
		return err
	})
}

// IP runs commands of ip(8).
func (h Host) IP(commands ...string) error {
	batch := exec.Command("ip", "-n", string(h), "-batch", "-")
	batch.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if output, err := batch.CombinedOutput(); err != nil {
		return fmt.Errorf("on the %s: %w: %s", h, err, output)
	}
	return nil
}

// Command prepares a program to run on the host.
func (h Host) Command(arguments ...string) *exec.Cmd {
	return exec.Command("nsenter", append([]string{"--net=/run/netns/" + string(h)}, arguments...)...)
}

// Do runs work on the host. The sockets that it opens stay there.
func (h Host) Do(work func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := h.enter()
		if err == nil {
			err = work()
		}
		// The thread may be the one that stands for the process, so it must come home.
		if Laptop.enter() == nil {
			runtime.UnlockOSThread()
		}
		result <- err
	}()
	return <-result
}

func (h Host) enter() error {
	namespace, err := os.Open("/run/netns/" + string(h))
	if err != nil {
		return err
	}
	defer namespace.Close()
	return unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
}

// Listen listens for TCP on the host.
func (h Host) Listen(address string) (listener net.Listener, err error) {
	err = h.Do(func() error {
		listener, err = net.Listen("tcp", address)
		return err
	})
	return listener, err
}

// Dnsmasq prepares a dnsmasq that reads no file of this machine.
func (h Host) Dnsmasq(settings ...string) *exec.Cmd {
	return h.Command(append([]string{"dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts"}, settings...)...)
}

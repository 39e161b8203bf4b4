package devices

import (
	"bufio"
	"io"
	"net/netip"
	"os"
	"slices"
	"strings"

	"phishguard/internal/config"
)

const (
	maxLeaseFileBytes = 16 << 20
	// maxLeasedNames is two for each lease of a /20.
	maxLeasedNames = 8192
)

// lease is a DHCP lease as a file spells it.
type lease struct{ addr, mac, name string }

// addFile reads a lease file. One that is absent is no fault: the defaults name several.
func (n names) addFile(path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return
	}
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		n.addLeases(io.LimitReader(file, maxLeaseFileBytes))
	}
}

// addLeases reads the formats of dnsmasq, ISC dhcpd and Kea. In each, a later
// lease of an address replaces an earlier one.
func (n names) addLeases(text io.Reader) {
	var block lease      // ISC's, so far
	var columns []string // Kea's heading
	for lines := bufio.NewScanner(text); lines.Scan(); {
		line := strings.TrimSpace(strings.TrimPrefix(lines.Text(), "\ufeff"))
		words := strings.Fields(strings.TrimSuffix(line, ";"))
		switch {
		case len(words) == 0:
		case strings.HasPrefix(line, "address,"):
			columns = strings.Split(line, ",")
		case columns != nil:
			n.add(keaLease(columns, strings.Split(line, ",")))
		case words[0] == "lease" && len(words) > 1:
			block = lease{addr: words[1]}
		case words[0] == "hardware":
			block.mac = words[len(words)-1]
		case words[0] == "client-hostname":
			block.name = strings.Trim(strings.Join(words[1:], " "), `"`)
		case words[0] == "}":
			n.add(block)
			block = lease{}
		case len(words) >= 4 && strings.Trim(words[0], "0123456789") == "":
			n.add(lease{mac: words[1], addr: words[2], name: strings.TrimPrefix(words[3], "*")})
		}
	}
}

func keaLease(columns, cells []string) lease {
	cell := func(column string) string {
		if index := slices.Index(columns, column); index >= 0 && index < len(cells) {
			return cells[index]
		}
		return ""
	}
	label, _, _ := strings.Cut(cell("hostname"), ".")
	return lease{cell("address"), cell("hwaddr"), label}
}

func (n names) add(l lease) {
	addr, err := netip.ParseAddr(l.addr)
	if err != nil || len(n) >= maxLeasedNames {
		return
	}
	n[byAddr(addr)] = clean(l.name)
	if client, _ := config.ParseClient(l.mac); client.MAC != (config.MAC{}) && l.name != "" {
		n[client] = clean(l.name)
	}
}

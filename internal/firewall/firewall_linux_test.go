package firewall

import (
	"errors"
	"math/rand/v2"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/nftables"
	"go4.org/netipx"

	"phishguard/internal/config"
	"phishguard/internal/testkit"
)

func ranges(texts ...string) (all []netipx.IPRange) {
	for _, text := range texts {
		all = append(all, netipx.RangeOfPrefix(netip.MustParsePrefix(text)))
	}
	return all
}

func fullPlan() *Plan {
	return &Plan{
		Interfaces: []string{"br-guest", "br-lan"}, Uplinks: []string{"wan"}, Ports: PortsFrom(15353),
		Targets: []netip.Addr{netip.MustParseAddr("192.168.1.1"), netip.MustParseAddr("fd00::1")},
		DNS:     true, Web: true, RejectQUIC: true,
		Pages: ranges("198.19.255.254/32", "2001:2::80/128"), Answered: ranges("192.168.1.2/32"),
		Untouched: ranges("0.0.0.0/8", "224.0.0.0/3", "ff00::/8"), DoH: ranges("203.0.113.53/32"),
		ExemptRanges: ranges("192.168.1.64/26"), ExemptMACs: []config.MAC{{2, 0, 0, 0, 0, 1}},
		Members: []Member{
			{config.Client{MAC: config.MAC{2, 0, 0, 0, 0, 2}}, 1}, {config.Client{Prefix: netip.MustParsePrefix("192.168.20.0/23")}, 1},
			{config.Client{Prefix: netip.MustParsePrefix("fd00:0:0:20::/60")}, 1},
		},
		Groups: []Group{{true, true, append([]netipx.IPRange{netipx.MustParseIPRange("203.0.113.5-203.0.113.9")}, ranges("2001:db8:bad::/48")...), ranges("203.0.113.6/32")}, {}},
	}
}

func install(t *testing.T, p *Plan) {
	t.Helper()
	if err := Install(p, nil); err != nil {
		t.Fatal(err)
	}
}

func TestShownRulesAreTheInstalledOnes(t *testing.T) {
	if !testkit.Isolate(t) {
		return
	}
	// nft has two spellings for a connection's address, of which the library can send the older.
	noise := regexp.MustCompile(` expires \w+|(?:(original) ip6?)`)
	listing := func() []string {
		return strings.Split(noise.ReplaceAllString(testkit.Run(t, "nft", "list", "ruleset"), "$1"), "\n")
	}
	plain := &Plan{Interfaces: []string{"lan"}, Ports: PortsFrom(100), FailClosed: true, Groups: []Group{{}}}
	for _, p := range []*Plan{fullPlan(), plain} {
		install(t, p)
		installed := listing()
		if err := Remove(); err != nil {
			t.Fatal(err)
		}
		text, _ := Text(p)
		testkit.Run(t, "nft", "-f", testkit.WriteFile(t, t.TempDir(), "shown.nft", text))
		shown := listing()
		if len(shown) != len(installed) {
			t.Fatalf("shown:\n%s\ninstalled:\n%s", strings.Join(shown, "\n"), strings.Join(installed, "\n"))
		}
		for i := range shown {
			if shown[i] != installed[i] {
				t.Errorf("shown: %s\ninstalled: %s", shown[i], installed[i])
			}
		}
	}
}

func TestLongListIsInstalledWhole(t *testing.T) {
	if !testkit.Isolate(t) {
		return
	}
	const count = 20000
	p := fullPlan()
	p.Groups[0].Listed = nil
	for addr := netip.MustParseAddr("2001:db8::"); len(p.Groups[0].Listed) < count; addr = addr.Next().Next() {
		p.Groups[0].Listed = append(p.Groups[0].Listed, netipx.IPRangeFrom(addr, addr))
	}
	install(t, p)
	elements, err := connect().GetSetElements(&nftables.Set{Table: kernelTable, Name: "listed_0_v6"})
	if err != nil || len(elements) != 2*count {
		t.Errorf("the set has %d ends of %d ranges (%v)", len(elements), count, err)
	}
}

func TestOtherTablesAreLeftAloneAndAFlushIsNoticed(t *testing.T) {
	if !testkit.Isolate(t) {
		return
	}
	testkit.Run(t, "nft", "add table inet theirs; add chain inet theirs input { type filter hook input priority 0; policy drop; }")
	before := testkit.Run(t, "nft", "list ruleset")
	install(t, fullPlan())
	installed, err := Installed()
	excused := []netip.Addr{netip.MustParseAddr("192.168.1.9"), netip.MustParseAddr("fd00::9")}
	if err := errors.Join(err, Renew(fullPlan(), excused)); err != nil {
		t.Fatal(err)
	}
	if inForce, err := InForce(); err != nil || len(inForce) != 2 {
		t.Errorf("in force on %q (%v)", inForce, err)
	}
	if got, err := Excused(); err != nil || !slices.Equal(got, excused) {
		t.Errorf("excused are %v (%v)", got, err)
	}
	for _, step := range []struct {
		command string
		harms   bool
	}{
		{"add table inet more; delete table inet more", false}, {"flush chain inet phishguard forward", true},
		{"add chain inet phishguard input { policy drop; }", true}, {"add table inet phishguard { flags dormant; }", true},
	} {
		testkit.Run(t, "nft", step.command)
		now, err := Installed()
		if err != nil || (now != installed) != step.harms {
			t.Errorf("after %s, the fingerprint changed: %v (%v)", step.command, now != installed, err)
		}
		installed = now
	}
	if names, err := StatelessInputChains(); err != nil || !slices.Equal(names, []string{"inet theirs input"}) {
		t.Errorf("the conflicts are %q (%v)", names, err)
	}
	for _, command := range []string{"flush table inet phishguard", "delete table inet phishguard"} {
		testkit.Run(t, "nft", command)
		if _, err := Installed(); !errors.Is(err, ErrMissing) {
			t.Errorf("after %s: %v", command, err)
		}
	}
	install(t, fullPlan())
	if err := errors.Join(Remove(), Remove()); err != nil || testkit.Run(t, "nft", "list ruleset") != before {
		t.Errorf("the ruleset has changed (%v)", err)
	}
}

func TestOnlyAnUnfinishedChecksumIsFinished(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	for size := range 300 {
		packet := make([]byte, size)
		_, _ = random.Read(packet)
		if size > 9 {
			packet[0], packet[6], packet[9] = []byte{0x45, 0x60, 0x4f}[size%3], udp.number, udp.number
		}
		h, ok := parseHeader(packet)
		if !ok {
			continue
		}
		damaged := slices.Clone(packet)
		if h.finishChecksum(); !slices.Equal(packet, damaged) {
			t.Fatalf("a damaged packet of %d bytes was changed", size)
		}
		if len(h.segment) < 8 {
			continue
		}
		started := sum(h.addresses, uint32(udp.number)+uint32(len(h.segment)))
		copy(h.segment[6:], portBytes(started))
		if h.finishChecksum(); sum(h.segment, uint32(started)) != 0xffff {
			t.Fatalf("a packet of %d bytes has a wrong checksum", size)
		}
	}
}

package devices

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"

	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/testkit"
)

var laptopMAC = config.MAC{2, 0, 0, 0, 0, 0xab}

func TestLeaseFormats(t *testing.T) {
	for format, text := range map[string]string{
		"dnsmasq": "1800000000 02:00:00:00:00:ab 192.168.1.20 lap\x1btop 01:02\n0 02:00:00:00:00:02 192.168.1.21 * *\nduid 00:01\n",
		"ISC": `# comment
lease 192.168.1.21 {
  client-hostname "earlier";
}
lease 192.168.1.20 {
  starts 4 2027/01/02 10:00:00;
  hardware ethernet 02:00:00:00:00:AB;
  client-hostname "laptop";
}
lease 192.168.1.21 {
}
`,
		"Kea": "address,hwaddr,client_id,hostname\n192.168.1.20,02:00:00:00:00:ab,,laptop.lan.\n192.168.1.21,02:00:00:00:00:02\n",
	} {
		for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			n := names{}
			n.addLeases(strings.NewReader(saved))
			of := func(addr string, mac config.MAC) string { return n.of(netip.MustParseAddr(addr), mac) }
			if got := fmt.Sprintf("%q", []string{of("192.168.1.20", config.MAC{}), of("fd00::1", laptopMAC), of("192.168.1.21", config.MAC{})}); got != `["laptop" "laptop" ""]` {
				t.Errorf("%s: %s", format, got)
			}
		}
	}
}

func TestConfigThenLeasesThenReverseDNS(t *testing.T) {
	cfg, err := config.Parse(`devices: [{name: Boss, clients: [10.0.0.1]}]`)
	if err != nil {
		t.Fatal(err)
	}
	cfg.Admin.Leases = []string{testkit.WriteFile(t, t.TempDir(), "leases", "0 02:00:00:00:00:01 10.0.0.1 desk *\n0 02:00:00:00:00:02 10.0.0.2 boss *\n0 02:00:00:00:00:03 10.0.0.3 tv *\n")}
	synctest.Test(t, func(t *testing.T) {
		lookups := 0
		d := NewDirectory(func(context.Context, netip.Addr) (domain.Name, error) { lookups++; return "nas.lan", nil })
		d.Configure(cfg)
		go d.Run(t.Context())
		var got []string
		for _, last := range []byte{1, 2, 4, 4, 4} {
			got = append(got, d.Name(netip.AddrFrom4([4]byte{10, 0, 0, last}), config.MAC{}))
			synctest.Wait()
		}
		if all := fmt.Sprint(got, lookups, d.Find("boss"), d.Find("TV"), d.Find("nas")); all != "[Boss boss  nas nas] 1 [10.0.0.1] [02:00:00:00:00:03] [10.0.0.4]" {
			t.Error(all)
		}
	})
}

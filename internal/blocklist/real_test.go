package blocklist

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"phishguard/internal/blocklist/format"
	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/testkit"
)

func openReal(t *testing.T, name string) *os.File {
	t.Helper()
	file, err := os.Open(filepath.Join(testkit.Data(t, "lists"), name+".gz"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

func readReal(t *testing.T, name string, settings config.List) *List {
	t.Helper()
	list, err := Read(openReal(t, name), settings, fakeSites{})
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return list
}

func contents(l *List) (entries []uint64) {
	for _, s := range []*set{&l.names, &l.ranges.set} {
		for i := range s.size {
			entries = append(entries, *s.at(i))
		}
	}
	slices.Sort(entries)
	return entries
}

func TestPublishedFormatsOfOneListAgree(t *testing.T) {
	exact := config.List{Subdomains: new(false)}
	for _, c := range []struct {
		list     string
		formats  []string
		settings config.List
		entries  int
	}{
		{"hagezi-light", []string{"adblock", "dnsmasq", "rpz", "wildcard", "onlydomains"}, config.List{}, 44_452},
		{"hagezi-light", []string{"domains", "hosts", "hosts9"}, exact, 93_029},
		{"hagezi2022-fake", []string{"adblock", "dnsmasq", "unbound", "wildcard"}, config.List{}, 7_355},
		{"hagezi2022-fake", []string{"domains", "hosts"}, exact, 14_043},
		{"hagezi-tif-ips", []string{"ips", "rpz", "adblock"}, config.List{}, 58_013},
	} {
		var first []uint64
		for _, formatName := range c.formats {
			list := readReal(t, c.list+"."+formatName+".txt", c.settings)
			if first == nil {
				first = contents(list)
			}
			if same := slices.Equal(contents(list), first); !same || list.Entries != c.entries || list.Skipped.Total() > 0 {
				t.Errorf("%s.%s: %d entries, want %d; skipped %q; same as %s: %v", c.list, formatName, list.Entries, c.entries, list.Skipped, c.formats[0], same)
			}
		}
	}
}

// nameSink collects the names of a list.
type nameSink []domain.Name

func (s *nameSink) Skip(format.Cause) {}

func (s *nameSink) Add(rule *format.Rule) error {
	*s = append(*s, rule.Name.Clone())
	return nil
}

func TestPublishedWildcardsCoverTheExactNames(t *testing.T) {
	var names nameSink
	if err := format.Read(openReal(t, "hagezi-light.domains.txt"), nil, &names); err != nil || len(names) != 93_029 {
		t.Fatal(len(names), err)
	}
	wide := groupOf(readReal(t, "hagezi-light.rpz.txt", config.List{}))
	hosts := groupOf(readReal(t, "hagezi-light.hosts9.txt", config.List{}))
	for _, name := range names {
		below := "not-listed." + name
		if wide.MatchName(name).List == nil || wide.MatchName(below).List == nil || hosts.MatchName(name).List == nil || hosts.MatchName(below).List != nil {
			t.Fatalf("wrong result for %s or a subdomain", name)
		}
	}
}

func TestPublishedListsWithTraps(t *testing.T) {
	for _, c := range []struct {
		file            string
		settings        config.List
		entries         int
		stopped, passed string
	}{
		{"hagezi-spam-tlds.adblock.txt", config.List{}, 10, "", "x.actor x.africa"},
		{"hagezi-spam-tlds.adblock.txt", config.List{AllowSuffixes: true}, 445, "x.actor x.africa x.co.com", "nation.africa www.nation.africa x.com"},
		{"dandelion.hosts.txt", config.List{}, 11_735, "jnkms0zfueh.click 2604:2dc0:100:4ed8::", "example.com 2001:db8::1"},
		{"dandelion.ublock.txt", config.List{}, 0, "aupost-alter.example 185.56.234.205", "addons.mozilla.org mediafire.com example.top example.com"},
		{"dandelion.adguardhome.txt", config.List{}, 0, "click-v4.example.com 5.188.178.1", "example.top example.com www.auslogics.com"},
		{"dandelion.cidr.txt", config.List{}, 908, "109.201.135.46 2a02:1668:1034::2", "203.0.113.1"},
		{"firehol-level1.cidr.txt", config.List{}, 2_743, "1.10.16.1", "10.0.0.1 192.168.1.1 172.16.0.1 127.0.0.1 100.64.0.1"},
		{"adaway.hosts.txt", config.List{}, 6_540, "sync.1rx.io", "localhost"},
		{"hagezi-doh.onlydomains.txt", config.List{}, 3_414, "dns.google", "google.com"},
		{"phishingdb-part2.domains.txt", phishing, 21_286, "verefication.com", "sites.google.com"},
		{"phishingdb.ips.txt", phishing, 7_120, "100.25.1.9", "100.25.1.10"},
		{"phishtank-2014.csv", phishing, 10_053, "massage-amsterdam.nl/dietistlaren.nl/wp-content/themes/Office/js/pko/", "massage-amsterdam.nl www.phishtank.com/phish_detail.php?phish_id=2706287"},
		{"phishtank-2024.csv", phishing, 1_044, "att-102708.weeblysite.com", "weeblysite.com docs.google.com"},
		{"urlhaus-2025.csv", phishing, 10_361, "117.209.87.242:60905/bin.sh", "117.209.87.242 urlhaus.abuse.ch/url/3520667/ github.com"},
	} {
		t.Run(c.file, func(t *testing.T) {
			list := readReal(t, c.file, c.settings)
			if c.entries > 0 && list.Entries != c.entries {
				t.Errorf("%d entries, want %d; skipped %q", list.Entries, c.entries, list.Skipped)
			}
			checkVerdicts(t, groupOf(list), c.stopped, c.passed)
		})
	}
	if got := readReal(t, "dandelion.ublock.txt", config.List{}).Skipped[format.Cosmetic]; got != 555 {
		t.Errorf("%d cosmetic rules, want 555", got)
	}
}

package importer_test

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"

	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/gateway"
	"phishguard/internal/importer"
	"phishguard/internal/testkit"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

// convert imports a file, and loads the result as the daemon would.
func convert(t *testing.T, path string) (*importer.Result, *config.Config) {
	t.Helper()
	dir := t.TempDir()
	result, err := importer.Convert(path, dir, gateway.RecordCheck)
	if err != nil {
		t.Fatal(err)
	}
	for path, content := range result.Files {
		if err := os.WriteFile(path, content, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	cfg, err := gateway.LoadConfig(testkit.WriteFile(t, dir, "phishguard.yaml", string(result.Config)+"state_dir: state\n"))
	if err != nil {
		t.Fatalf("%v\n%s", err, result.Config)
	}
	return result, cfg
}

func TestImport(t *testing.T) {
	for file, want := range map[string]struct{ dns, lists, verdicts, notes string }{
		"AdGuardHome.yaml": {
			dns: "[192.168.1.2:53] [https://dns.example/dns-query https://192.0.2.53/dns-query tls://192.0.2.54] [udp://192.0.2.55] " +
				"[{[lan] [] [udp://192.168.1.1]} {[home.example] [] [udp://192.168.1.1]} {[] [10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fc00::/7] [udp://192.168.1.1]}] " +
				"[nas.lan A 192.168.1.5 *.apps.lan CNAME nas.lan 192.168.1.6 printer.lan wiki.example A 192.168.1.7 *.wiki.example A 192.168.1.7]",
			lists: "phishdestroy 30m0s cert-polska 5m0s Ads-trackers 24h0m0s custom-rules 1h0m0s ",
			verdicts: `9 www.blocked.example block, 9 fine.blocked.example allow, 9 ads.partner.example allow, 9 never.partner.example block,
				9 games.example allow, 50 games.example block, 77 games.example block, 50 blocked.example block, 60 blocked.example allow,
				9 exact.example block, 9 www.exact.example allow, 9 plain.example block, 9 www.plain.example allow, 9 track7.example block, 9 typed.example allow`,
			notes: "sdns://…|[/public.home.example/]#|Old list|Fine sites|$dnstype|||ads.partner|\"tablet\"|blocked_services|dns.ratelimit|filtering.parental_enabled|users",
		},
		"blocky.yml": {
			dns: "[192.168.1.2:53 [fd00::2]:53] [udp://192.0.2.53 tls://dns.example https://dns.example/dns-query] [udp://192.0.2.55] " +
				"[{[fritz.box] [] [udp://192.168.1.1 udp://192.168.1.3]} {[] [10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fc00::/7] [udp://192.168.1.1]}] " +
				"[printer.lan A 192.168.1.6 *.printer.lan A 192.168.1.6 printer.lan AAAA fd00::6 *.printer.lan AAAA fd00::6 www.home.example. 3600 IN A 192.168.1.7]",
			lists: "phishdestroy 30m0s cert-polska 5m0s ads 12h0m0s ads-2 1h0m0s games 1h0m0s ",
			verdicts: `9 exact.example block, 9 www.exact.example allow, 9 www.blocked.example block, 9 fine.blocked.example allow,
				9 games.example allow, 50 games.example block, 50 exact.example block, 192.168.20.9 exact.example allow`,
			notes: "bootstrap resolver https://dns.example|/^ok|walled|unknown-host|ports.http|redis.password|upstreams.groups",
		},
	} {
		t.Run(file, func(t *testing.T) {
			result, cfg := convert(t, "testdata/"+file)
			if got := strings.TrimSpace(fmt.Sprintln(cfg.DNS.Listen, cfg.DNS.Upstreams, cfg.DNS.Bootstrap, cfg.DNS.Forward, cfg.DNS.Records)); got != want.dns {
				t.Errorf("dns:\n got %s\nwant %s", got, want.dns)
			}
			var lists strings.Builder
			for _, list := range cfg.Lists {
				fmt.Fprint(&lists, list.Name, " ", list.Refresh, " ")
			}
			if lists.String() != want.lists || cfg.Policies[0].BlockAnswer != config.AnswerNull {
				t.Errorf("the lists are %q, and blocks answer %s", &lists, cfg.Policies[0].BlockAnswer)
			}
			expectVerdicts(t, cfg, want.verdicts)
			notes := strings.Join(result.Notes, "\n")
			for part := range strings.SplitSeq(want.notes, "|") {
				if !strings.Contains(notes, part) {
					t.Errorf("no note names %s:\n%s", part, notes)
				}
			}
			for _, unwanted := range []string{"not-a-real", "AAAAsecret", "dhcp", "retired"} {
				if strings.Contains(string(result.Config), unwanted) {
					t.Errorf("the result holds %s", unwanted)
				}
			}
		})
	}
}

// expectVerdicts takes "client name action", where a number is a client in 192.168.1.0/24.
func expectVerdicts(t *testing.T, cfg *config.Config, cases string) {
	t.Helper()
	engine, _, err := gateway.Offline(cfg)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(cases, ",") {
		words := strings.Fields(line)
		addr, err := netip.ParseAddr(words[0])
		if err != nil {
			addr = netip.MustParseAddr("192.168.1." + words[0])
		}
		request := &policy.Request{Client: policy.Client{Addr: addr}, Host: weburl.Host{Name: domain.Name(words[1])}, Unscored: true}
		if got := engine.Decide(request).Action.String(); got != words[2] {
			t.Errorf("%s: got %s", strings.TrimSpace(line), got)
		}
	}
}

func TestOlderAndOddFiles(t *testing.T) {
	for source, want := range map[string]string{
		"dns: {bind_host: 0.0.0.0, port: 5335, rewrites: [{domain: a.lan, answer: 10.0.0.1}]}\nclients: [{name: tv, ids: [10.0.0.2]}]\nschema_version: 7": "a.lan A 10.0.0.1",
		"upstream: {default: [192.0.2.1]}\nport: 5353\nblocking: {blackLists: {ads: ['https://a.example/x']}, clientGroupsBlock: {default: [ads]}}":       "cert-polska, ads]",
		"\ufeffuser_rules:\r\n  - '||a.example^'\r\n":                                    "- a.example",
		"user_rules: [\"||a.example^$x=\\nadmin: {}\"]":                                  "$x=?admin",
		"filters: [{name: key, url: 'https://a.example/${file:/etc/hostname}'}]":         "left out the list key",
		"filters: [{name: default, url: 'https://a.example/1'}, {url: 7}]\nclients: 3\n": "name: default-2",
	} {
		result, err := importer.Convert(testkit.WriteFile(t, t.TempDir(), "source.yaml", source), t.TempDir())
		if err != nil || !strings.Contains(string(result.Config), want) {
			t.Errorf("%s: want %q, got %v\n%s", source, want, err, result)
		}
	}
	for source, want := range map[string]string{"": "is no config", "a: b": "is no config", "- a": "not a YAML config", "dns: [": "not a YAML config"} {
		if _, err := importer.Convert(testkit.WriteFile(t, t.TempDir(), "source.yaml", source), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", source, err)
		}
	}
}

package config

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	cfg, err := Parse(text)
	if err != nil {
		t.Fatalf("Parse:\n%s\n%v", text, err)
	}
	return cfg
}

func mustLoad(t *testing.T, path string) *Config {
	t.Helper()
	cfg, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// inFolder makes the working directory a new one that holds the files.
func inFolder(t *testing.T, files map[string]string) string {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func wantPrinted(t *testing.T, got any, want string) {
	t.Helper()
	if printed := fmt.Sprint(got); printed != want {
		t.Errorf("got  %s\nwant %s", printed, want)
	}
}

// wantProblems checks an error line by line. Each of want is the start of a
// line and then, after " ... ", parts of its rest.
func wantProblems(t *testing.T, err error, want ...string) {
	t.Helper()
	problems, _ := errors.AsType[Problems](err)
	if len(problems) != len(want) {
		t.Fatalf("got %d problems, want %q:\n%v", len(problems), want, err)
	}
	for i, line := range problems.lines() {
		for j, part := range strings.Split(want[i], " ... ") {
			if line = filepath.ToSlash(line); !strings.Contains(line, part) || j == 0 && !strings.HasPrefix(line, part) {
				t.Errorf("got  %s\nwant %s", line, want[i])
			}
		}
	}
}

func TestDefaults(t *testing.T) {
	cfg := mustLoad(t, "")
	wantPrinted(t, []any{cfg.DNS.Listen, cfg.Proxy.Listen, cfg.Pages.Listen, cfg.Admin.Listen},
		"[[127.0.0.1:5335] [127.0.0.1:3128] [127.0.0.1:8080] [127.0.0.1:8053]]")
	wantPrinted(t, cfg.DNS.Upstreams, "[tls://9.9.9.9 https://1.1.1.1/dns-query]")
	want := []Policy{{
		Name: "default", Mode: Enforce, Lists: []string{"phishdestroy", "cert-polska"}, BlockAt: 0.0001, WarnAt: 0.001,
		LookBack: Span(72 * time.Hour), ContinueFor: Span(time.Hour), BlockAnswer: AnswerNXDomain, StopBypass: true,
	}}
	if !reflect.DeepEqual(cfg.Policies, want) {
		t.Errorf("policies: %+v", cfg.Policies)
	}
	if !reflect.DeepEqual(cfg, mustParse(t, "{}")) || !reflect.DeepEqual(cfg, mustParse(t, "")) {
		t.Error("an empty configuration differs from none")
	}
}

func TestStateDirOfEachUser(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("XDG_STATE_HOME", "")
	wantPrinted(t, defaultStateDir(0, "linux"), "/var/lib/phishguard")
	wantPrinted(t, defaultStateDir(0, "darwin"), "/var/lib/phishguard")
	wantPrinted(t, defaultStateDir(1000, "linux"), filepath.Join(home, ".local", "state", "phishguard"))
	t.Setenv("XDG_STATE_HOME", home)
	wantPrinted(t, defaultStateDir(1000, "linux"), filepath.Join(home, "phishguard"))
}

// gateway uses every key whose name is promised to stay.
const gateway = `# The café's gateway
state_dir: /srv/guard
dns:
  listen: ["10.1.0.1:53"]   # both protocols
  upstreams: ["tls://192.0.2.53"]
proxy:
  listen: ["10.1.0.1:3128"]
  connect_ports: [443]
  allow_destinations: []
pages:
  listen: ["10.1.0.1:80"]
  tls_listen: ["10.1.0.1:443"]
  address: [10.1.0.1]
admin:
  listen: ["127.0.0.1:8053"]
lists:
  - name: feed
    source: https://feed.example/names.txt
    category: phishing
    refresh: 45m
    action: block
    subdomains: true
    allow_suffixes: false
protect: [bank.example, café.example]
policies:
  - name: default
    mode: enforce
    lists: [feed]
    allow: [friend.example]
    block: [zip]
    block_at: 0.0002
    warn_at: 0.002
    continue_for: 2h
    inspect_https: false
  - name: visitor
    warn_at: off
networks:
  - name: visitors
    clients: [10.2.0.0/24, "02:00:00:00:00:07"]
    policy: visitor
intercept:
  interfaces: []
`

func TestWholeFile(t *testing.T) {
	cfg := mustParse(t, gateway)
	wantPrinted(t, cfg.Pages, "{[10.1.0.1:80] [10.1.0.1:443] [10.1.0.1]}")
	wantPrinted(t, cfg.Protect, "[{bank.example []} {xn--caf-dma.example []}]")
	list := List{Name: "feed", Source: "https://feed.example/names.txt", Category: CategoryPhishing,
		Refresh: 45 * time.Minute, Action: ListBlock, Subdomains: new(true)}
	visitor := Policy{Name: "visitor", Extends: "default", Mode: Enforce, Lists: []string{"feed"},
		Allow: []Rule{{Name: "friend.example"}}, Block: []Rule{{Name: "zip"}}, BlockAt: 0.0002,
		LookBack: Span(72 * time.Hour), ContinueFor: Span(2 * time.Hour), BlockAnswer: AnswerNXDomain, StopBypass: true}
	network := Network{Name: "visitors", Policy: "visitor",
		Clients: []Client{{Prefix: netip.MustParsePrefix("10.2.0.0/24")}, {MAC: MAC{2, 0, 0, 0, 0, 7}}}}
	if got := []any{cfg.Lists, cfg.Policies[1:], cfg.Networks}; !reflect.DeepEqual(got, []any{[]List{list}, []Policy{visitor}, []Network{network}}) {
		t.Errorf("got %+v", got)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(gateway, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	files := map[string]string{
		"bom":             "\ufeff" + gateway,
		"crlf":            strings.ReplaceAll(gateway, "\n", "\r\n"),
		"cr":              strings.ReplaceAll(gateway, "\n", "\r"),
		"utf16le":         utf16(unicode.LittleEndian),
		"utf16be":         utf16(unicode.BigEndian),
		"latin1-comment":  strings.Replace(gateway, "é", "\xe9", 1),
		"no-last-newline": strings.TrimSpace(gateway),
		"markers":         "---\n" + gateway + "---\n",
		"spaced":          strings.ReplaceAll(gateway, "\n", "  \n\n"),
		"capitals":        strings.NewReplacer("dns:", "DNS:", "enforce", "Enforce", "off", "OFF", "policy: v", "Policy: V").Replace(gateway),
	}
	inFolder(t, files)
	for name := range files {
		if !reflect.DeepEqual(mustLoad(t, name), mustParse(t, gateway)) {
			t.Errorf("%s gives another configuration", name)
		}
	}
}

func TestUnreadableFiles(t *testing.T) {
	inFolder(t, map[string]string{
		"empty": "", "comments": "# to do\n", "zeros": "dns:\n\x00\x00\x00", "folder/file": "",
		"latin1": "protect: [caf\xe9.example]", "huge": strings.Repeat("#", maxFileSize+1),
	})
	for name, want := range map[string]string{
		"empty":    "empty:1: has no settings ... write {}",
		"comments": "comments:1: has no settings",
		"zeros":    "zeros:2: ... zero bytes",
		"latin1":   "latin1:1: protect[0].name: ... not UTF-8",
		"huge":     "huge: it is larger than 1024 KiB",
		"absent":   "absent: ... --config",
		"folder":   "folder: ... --config",
	} {
		_, err := Load(name)
		wantProblems(t, err, want)
	}
}

func TestGivenListsReplaceDefaults(t *testing.T) {
	cfg := mustParse(t, "lists: []\nproxy: {listen: [], connect_ports: [8443]}\npages: {tls_listen: []}")
	wantPrinted(t, []any{cfg.Lists, cfg.Policies[0].Lists, cfg.Proxy.Listen, cfg.Proxy.ConnectPorts}, "[[] [] [] [8443]]")
	if cfg.Pages.TLSListen == nil || cfg.Pages.Address != nil {
		t.Errorf("an empty list and one left out must differ: %#v", cfg.Pages)
	}
}

func TestInheritance(t *testing.T) {
	cfg := mustParse(t, `
lists: [{source: "https://a.example/key/x.txt"}, {source: own/b.txt}]
policies:
  - {name: grandchild, extends: Child, block: [d.example], inspect_https: false}
  - {name: child, block: [b.example], lists: [B], inspect_https: true, inspect_except: [bank.example]}
  - {name: sibling, block: [c.example], lists: [], mode: enforce, trusts_ca: true}
  - {name: Default, block: [a.example], mode: monitor}
  - {name: nephew, extends: sibling, block: []}
`)
	var got []string
	for _, p := range cfg.Policies {
		got = append(got, fmt.Sprintln(p.Name, p.Mode, p.Lists, p.Block, p.InspectExcept, p.TrustsCA))
	}
	wantPrinted(t, strings.Join(got, ""), `default monitor [a.example b] [a.example] [] false
grandchild monitor [b] [a.example b.example d.example] [bank.example] false
child monitor [b] [a.example b.example] [bank.example] true
sibling enforce [] [a.example c.example] [] true
nephew enforce [] [a.example c.example] [] true
`)
}

func TestAnchors(t *testing.T) {
	cfg := mustParse(t, `
policies:
  - &strict {name: a, block: &risky [zip, mov], continue_for: off}
  - {<<: *strict, name: b, allow: *risky}`)
	b := cfg.Policies[2]
	wantPrinted(t, []any{b.Name, b.Block, b.Allow, b.ContinueFor}, "[b [zip mov] [zip mov] 0]")
}

func TestBootstrap(t *testing.T) {
	for text, want := range map[string]string{
		"upstreams: [192.0.2.1]":                                            "[]",
		"upstreams: [tls://dns.example]":                                    "[tls://9.9.9.9 https://1.1.1.1/dns-query]",
		"upstreams: [tls://dns.example, 192.0.2.1]":                         "[udp://192.0.2.1]",
		"upstreams: [tls://dns.example], bootstrap: [192.0.2.2]":            "[udp://192.0.2.2]",
		"upstreams: 192.0.2.1, forward: [{zones: a, upstreams: b.example}]": "[udp://192.0.2.1]",
	} {
		wantPrinted(t, mustParse(t, "dns: {"+text+"}").DNS.Bootstrap, want)
	}
}

func TestListenersThatFitTogether(t *testing.T) {
	mustParse(t, `
dns:
  listen: ["127.0.0.1:0", "0.0.0.0:53", "[::1]:53"]
  tls_listen: [":853"]
  quic_listen: [":853"]
  certificate: a.pem
  key: a.key
  upstreams: ["192.0.2.1:53", "127.0.0.1:5353"]
proxy: {listen: ["127.0.0.1:0"]}`)
}

func TestCallersCheck(t *testing.T) {
	check := Check{Key: "dns.records", Accept: func(line string) error {
		if strings.Contains(line, " A ") {
			return nil
		}
		return errors.New("give a type")
	}}
	_, err := Parse("dns:\n  records:\n    - a.lan A 10.0.0.1\n    - b.lan\n", check)
	wantProblems(t, err, `config:4: dns.records[1]: "b.lan" is not valid: give a type`)
}

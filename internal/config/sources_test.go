package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestIncludes(t *testing.T) {
	dir := inFolder(t, map[string]string{
		"etc/main.yaml": `
include: [conf.d/*.yaml, shared.yaml, conf.d/*.none]
state_dir: state
lists: [{source: main.txt}]
protect: [bank.example]
dns: {records: [a.lan A 10.0.0.1]}
networks: [{clients: 10.0.0.0/8, policy: team}]`,
		"etc/conf.d/1.yaml": `
include: ../shared.yaml
lists: [{source: team.txt}]
policies: [{name: team}]
dns: {records: [b.lan A 10.0.0.2], cache_size: 1MiB}`,
		"etc/conf.d/2.yaml":    "protect: [{name: bank.example, also: bank-mail.example}]",
		"etc/conf.d/.#1.yaml":  "an editor's lock",
		"etc/conf.d/1.yaml.gz": "a backup",
		"etc/shared.yaml":      "log: {format: text}",
		"etc/main.txt":         "", "etc/conf.d/team.txt": "",
	})
	cfg := mustLoad(t, "etc/main.yaml")
	wantPrinted(t, []string{cfg.StateDir, cfg.Lists[0].Source, cfg.Lists[1].Source}, fmt.Sprint([]string{
		filepath.Join(dir, "etc/state"), filepath.Join(dir, "etc/main.txt"), filepath.Join(dir, "etc/conf.d/team.txt"),
	}))
	wantPrinted(t, []any{cfg.Policies[1].Lists, cfg.Protect, cfg.DNS.Records, cfg.DNS.CacheSize, cfg.Log.Format},
		"[[main team] [{bank.example [bank-mail.example]}] [a.lan A 10.0.0.1 b.lan A 10.0.0.2] 1048576 text]")
}

func TestIncludeProblems(t *testing.T) {
	for _, test := range []struct{ main, other, want string }{
		{"log: {level: info}", "\nlog: {level: warn}", "b.yaml:2: log.level: is also set at a.yaml:2"},
		{"policies: [{name: x}]", "policies: [{name: x}]", "b.yaml:1: policies[1].name: ... also the name at a.yaml:2"},
		{"lists: []", "\n\nlists: [{source: 'http://a.example', refresh: 5}]", "b.yaml:3: lists[0].refresh:"},
		{"", "include: a.yaml", "b.yaml:1: include: ... includes itself"},
		{"", "include: c.yaml", `b.yaml:1: include: cannot include "c.yaml"`},
		{"", "include: conf.d/*.yaml", "b.yaml:1: include: ... create the folder"},
		// The policy may be in the part that is missing, so it is not called undefined.
		{"networks: [{clients: [], policy: x}]", "", "b.yaml:1: has no settings"},
	} {
		t.Run(test.want, func(t *testing.T) {
			inFolder(t, map[string]string{"a.yaml": "include: b.yaml\n" + test.main, "b.yaml": test.other})
			_, err := Load("a.yaml")
			wantProblems(t, err, test.want)
		})
	}
}

func TestEnvironment(t *testing.T) {
	dir := inFolder(t, map[string]string{"etc/a.yaml": "dns: {listen: ':53', cache_size: 1MiB}\nlog: {format: text}", "own.model": ""})
	for name, text := range map[string]string{
		"DNS_LISTEN": "[::1]:54, 127.0.0.1:54", "PAGES_LISTEN": "[::1]:80", "PROXY_LISTEN": "[]",
		"DNS_REBINDING_PROTECTION": "0", "MODEL": "own.model", "LOG_FORMAT": "",
		"POLICIES": "[{name: default, mode: monitor}]", "PORT": "tcp://10.0.0.1:53", "DNS_SERVICE_HOST": "10.0.0.1",
	} {
		t.Setenv(variablePrefix+name, text)
	}
	cfg := mustLoad(t, "etc/a.yaml")
	wantPrinted(t, []any{cfg.DNS.Listen, cfg.Pages.Listen, cfg.Proxy.Listen, cfg.DNS.RebindingProtection, cfg.Policies[0].Mode},
		"[[[::1]:54 127.0.0.1:54] [[::1]:80] [] false monitor]")
	wantPrinted(t, []any{cfg.DNS.CacheSize, cfg.Log.Format}, "[1048576 text]")
	wantPrinted(t, cfg.Model, filepath.Join(dir, "own.model"))
	wantPrinted(t, mustLoad(t, "").Pages.Listen, "[[::1]:80]")
	wantPrinted(t, mustParse(t, "").Pages.Listen, "[127.0.0.1:8080]")
}

func TestEnvironmentProblems(t *testing.T) {
	t.Setenv("PHISHGUARD_DNS_UPSTREAM", "192.0.2.1")
	t.Setenv("PHISHGUARD_PROXY_CONNECT_PORTS", "443,70000")
	t.Setenv("PHISHGUARD_PAGES_LISTEN", "127.0.0.1:3128")
	_, err := Load("")
	wantProblems(t, err,
		"$PHISHGUARD_DNS_UPSTREAM: unknown variable; did you mean PHISHGUARD_DNS_UPSTREAMS?",
		"$PHISHGUARD_PAGES_LISTEN: pages.listen[0]: ... overlaps",
		`$PHISHGUARD_PROXY_CONNECT_PORTS: proxy.connect_ports[1]: "70000"`)
}

const needsFiles = `model: own.model
dns: {tls_listen: ":853", certificate: a.pem, key: a.key}
lists:
  - source: own.txt
  - source: https://feed.example/${file:keys/feed}/list.txt
    name: paid
    headers: ["Authorization: Bearer ${file:keys/feed}"]
policies: [{name: default, lists: [paid, own]}]
networks: [{clients: ["id:${file:keys/phone}"]}]
`

func TestSecretsFromFiles(t *testing.T) {
	inFolder(t, map[string]string{
		"etc/a.yaml": needsFiles, "etc/own.model": "", "etc/a.pem": "", "etc/a.key": "", "etc/own.txt": "",
		"etc/keys/feed": "\ufeffs3cret${file:x}\r\n", "etc/keys/phone": "0123456789ABCDEF\n",
	})
	cfg := mustLoad(t, "etc/a.yaml")
	wantPrinted(t, []any{cfg.Lists[1].Source, cfg.Lists[1].Headers, cfg.Networks[0].Clients[0].ID},
		"[https://feed.example/s3cret${file:x}/list.txt [Authorization: Bearer s3cret${file:x}] 0123456789abcdef]")
	if _, notes, err := Validate("etc/a.yaml"); err != nil || len(notes) > 0 {
		t.Errorf("with every file there: %q, %v", notes, err)
	}
}

func TestValidateAwayFromTheGateway(t *testing.T) {
	inFolder(t, map[string]string{"a.yaml": needsFiles + "state_dir: state", "b.yaml": needsFiles + "log: {level: loud}"})
	const absent = 7
	if cfg, notes, err := Validate("a.yaml"); cfg == nil || err != nil || len(notes) != absent {
		t.Errorf("Validate: %q, %v", notes, err)
	}
	if entries, _ := os.ReadDir("."); len(entries) != 2 {
		t.Errorf("Validate wrote something: %v", entries)
	}
	_, _, err := Validate("b.yaml")
	wantProblems(t, err, "b.yaml:10: log.level:")
	_, err = Load("a.yaml")
	if err == nil || strings.Count(err.Error(), "cannot read") != absent {
		t.Errorf("Load: %v", err)
	}
}

func TestSecretsAreNeverRepeated(t *testing.T) {
	const secret = "hunter2hunter2xyzzy"
	inFolder(t, map[string]string{"key": "hunter2!", "lines": secret + "\nmore"})
	texts := []string{
		"lists: [{source: 'ftp://a.example/SECRET'}]",
		"lists: [{source: 'https://user:SECRET@a.example:x/'}]",
		"lists: [{source: 'a.example/SECRET/list.txt'}]",
		"lists: [{source: 'https://a.example', headers: ['Bearer SECRET']}]",
		"lists: [{source: 'https://a.example', headers: [Authorization: SECRET]}]",
		"lists: [{source: 'https://a.example', headers: [*SECRET]}]",
		"lists: [{source: 'https://a.example', headers: [!SECRET ]}]",
		"lists: [{source: 'https://a.example', SECRET}]",
		"lists: [{source: 'https://a.example', refresh: SECRET}]",
		"lists: ['https://a.example/?key=SECRET', 7: 7]",
		"lists: [{source: '${file:key}'}]",
		"lists: [{source: 'https://a.example/${file:lines}'}]",
		"dns: {upstreams: ['tls://a.example/SECRET']}",
		"dns: {key: SECRET}",
		"networks: [{clients: ['id:SECRET!']}]",
		"networks: [{clients: [id: SECRET]}]",
		"networks: [{clients: [SECRET]}]",
		"networks: [{clients: ['id:SECRET']}, {clients: ['id:SECRET']}]",
		"networks: [{clients: [], policy: '${file:key}'}]",
		"policies: [{name: a, allow: ['https://a.example/*?token=SECRET']}]",
		"protect: ['https://${file:key}.example/path']",
	}
	for _, text := range texts {
		if err := os.WriteFile("a.yaml", []byte(strings.ReplaceAll(text, "SECRET", secret)), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load("a.yaml"); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

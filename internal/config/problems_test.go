package config

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestRefusals(t *testing.T) {
	const policy, network = "policies:\n- name: a\n  ", "networks:\n- clients: [10.0.0.1]\n  "
	const list = "lists:\n- source: https://a.example\n  "
	for _, test := range []struct{ text, want string }{
		// Keys and shapes.
		{"dsn: {}", `1: dsn: unknown key; did you mean "dns"?`},
		{"state-dir: /a", `1: state-dir: ... did you mean "state_dir"?`},
		{"dns:\n  colour:", "2: dns.colour: unknown key; use one of listen,"},
		{"upstreams: [192.0.2.1]", "1: upstreams: ... under dns"},
		{"dns.listen: ':53'", "1: dns.listen: ... on its own line under dns"},
		{"dns:\n  networks: []", "2: dns.networks: ... without indentation"},
		{"log: {}\nLog: {}", "2: log: is given twice, first at config:1"},
		{policy + "allow: []\n  allow: []", "4: policies[0].allow: is given twice"},
		{"dns:", "1: dns: takes indented"},
		{"dns:\n  listen:127.0.0.1:53", "1: dns: ... a space after the colon"},
		{"- dns", "1: takes indented"},
		{"lists:", "1: lists: has no value ... write [] for none"},
		{"state_dir:", "1: state_dir: has no value"},
		{"state_dir: null", "1: state_dir: is null"},
		{"state_dir: [a]", "1: state_dir: is a list"},
		{"state_dir: ~/state", "1: state_dir: ... full path"},
		{"state_dir: ${HOME}/state", "1: state_dir: ... ${file:PATH}"},
		{"model: !secret a", "1: model: ... ${file:PATH}"},
		{"model: https://a.example/m", "1: model: is a URL"},
		{"policies:\n  name: a", `1: policies: takes a list; start each entry with "- "`},
		{"policies:\n- mode: monitor", "2: policies[0].name: is missing"},
		{"lists:\n- name: a\n  suorce: b", `3: lists[0].suorce: ... "source"`},
		{"proxy: {listen: off}", "1: proxy.listen: ... [] for none"},
		{policy + "allow: no", "3: policies[0].allow: takes a list, not a switch"},
		{policy + "lists: all", "3: policies[0].lists: ... remove the key"},
		{policy + "block_answer:", "3: policies[0].block_answer: has no value"},

		// Syntax.
		{"log: {}\ndns:\n\tlisten: []", "3: not valid YAML: ... tab"},
		{"dns:\n  listen: []\n\tcache_size: 1MiB", "3: not valid YAML: ... tab"},
		{"dns:\n    listen: []\n  cache_size: 1MiB", "3: not valid YAML: check the indentation"},
		{"log: {}\nprotect: [a.example, b.exa", "2: not valid YAML: a [ is not closed"},
		{"log: {}\nstate_dir: \"/var", "2: not valid YAML: ... quotes"},
		{"log: {}\nstate_dir: \"C:\\Users\"", "2: not valid YAML: ... single quotes"},
		{"dns:\n  listen:\n  - [::1]:53", "3: not valid YAML: put the value in quotes"},
		{"dns:\n  listen: [:53]", "2: ... quotes"},
		{"```yaml\nlog:\n  level: info\n```", "1: ... code fence"},
		{"policies:\n  - name:\u00a0default\n    mode: monitor", "2: ... no-break space"},
		{"dns:\n  listen: [“:53”]", "2: ... curly quotes"},
		{"log:\n  format: text\n\u00a0\u00a0level: info", "3: ... no-break space"},
		{policy + "block: [*.a.example]", "3: not valid YAML: a name covers its subdomains"},
		{policy + "block: *risky", "3: not valid YAML: an alias needs"},
		{"log: {}\n---\ndns: {}", "3: a second YAML document"},

		// Values.
		{"proxy: {connect_ports: [70000]}", `1: proxy.connect_ports[0]: "70000" ... 1 to 65535`},
		{"dns: {listen: ['127.0.0.1:70000']}", "1: dns.listen[0]: ... 1 to 65535"},
		{"dns: {listen: [192.168.1.1]}", "1: dns.listen[0]: ... an address and a port"},
		{"dns: {cache_size: 10000}", "1: dns.cache_size: ... with its unit"},
		{"pages: {address: [0.0.0.0]}", "1: pages.address[0]:"},
		{"timezone: Europe/Berln", "1: timezone: ... Europe/Berlin"},
		{list + "refresh: 30", `3: lists[0].refresh: "30" ... with its unit`},
		{list + "category: phising", `3: lists[0].category: ... did you mean "phishing"?`},
		{list + "name: ../a", "3: lists[0].name: is not a valid name"},
		{"lists: [{source: 'htps://a.example'}]", "1: lists[0].source: ... https://"},
		{"lists: [{source: 'https://a.example:70000'}]", "1: lists[0].source: ... 1 to 65535"},
		{policy + "mode: moniter", `3: policies[0].mode: ... did you mean "monitor"?`},
		{policy + "warn_at: 0.999", "3: policies[0].warn_at: ... not a score"},
		{policy + "block: ['*.a.example']", "3: policies[0].block[0]: ... write a.example, which covers"},
		{policy + "block: a.example, b.example", "3: policies[0].block[0]: ... one entry at a time"},
		{policy + "block:\n    -a.example", "3: policies[0].block[0]: ... a space after the dash"},
		{"protect: [https://sites.example/ours]", "1: protect[0].name: ... the name alone"},
		{"protect: [ourbank]", "1: protect[0].name: ... a whole domain"},
		{"networks: [{clients: ['id:phone']}]", "1: networks[0].clients[0]: ... a secret of 16"},
		{network + "schedule: [{days: [mon-fri, someday], policy: default}]", "3: networks[0].schedule[0].days[5]:"},
		{network + "schedule: [{days: [], policy: default}]", "3: networks[0].schedule[0].days: is empty"},

		// Values that do not fit together.
		{policy + "lists: [phishdestory]", `3: policies[0].lists[0]: ... did you mean "phishdestroy"?`},
		{policy + "extends: b", `3: policies[0].extends: "b" is not defined`},
		{policy + "extends: a", "3: policies[0].extends: ... circle"},
		{policy + "extends: b\n- name: b\n  extends: a", "5: policies[1].extends: ... circle"},
		{"policies: [{name: a}, {name: default, extends: a}]", "1: policies[1].extends: ... remove this key"},
		{"policies:\n- name: default\n- name: Default", "3: policies[1].name: ... also the name at config:2"},
		{policy + "block_at: 1%\n- {name: b, extends: a}", "3: policies[0].block_at: block_at (0.01) is looser than warn_at (0.001)"},
		{policy + "warn_at: 0.00001", "3: policies[0].warn_at: ... looser"},
		{list + "\n- source: https://a.example/2", "4: lists[1].name: ... its own name"},
		{network + "policy: guest", `3: networks[0].policy: "guest" is not defined under policies`},
		{network + "schedule: [{policy: night}]", "3: networks[0].schedule[0].policy:"},
		{network + "name: a\n- clients: [10.0.0.1/32]", `4: networks[1].clients[0]: ... also in the network "a" at config:2`},
		{"admin: {listen: ':3128'}", "1: admin.listen[0]: [::]:3128 overlaps 127.0.0.1:3128 of proxy.listen"},
		{"proxy: {listen: '0.0.0.0:8080'}", "1: proxy.listen[0]: ... pages.listen (built-in defaults)"},
		{"dns: {listen: ['0.0.0.0:53', '[::]:53']}", "1: dns.listen[1]: ... overlaps"},
		{"dns: {quic_listen: ':853'}", "1: dns.quic_listen: needs a certificate"},
		{"dns: {certificate: a.pem}", "1: dns.certificate: ... dns.key"},
		{"dns: {upstreams: []}", "1: dns.upstreams: is empty"},
		{"dns: {upstreams: ['localhost:5335']}", "1: dns.upstreams[0]: is phishguard's own dns.listen"},
		{"dns: {listen: ':53', forward: [{zones: lan, upstreams: 'tcp://127.0.0.1'}]}", "1: dns.forward[0].upstreams[0]: ... circle"},
		{"dns: {forward: [{zones: lan}]}", "1: dns.forward[0].upstreams: names no server"},
		{"dns: {forward: [{upstreams: 10.0.0.1}]}", "1: dns.forward[0].zones: nothing is forwarded"},
		{"dns: {bootstrap: [tls://dns.example]}", "1: dns.bootstrap[0]: is a name"},
		{"intercept: {interfaces: [\"eth*\"]}", "1: intercept.interfaces[0]: is not the name of a LAN interface"},
		{"intercept: {exempt: [\"id:0123456789abcdef\"]}", "1: intercept.exempt[0]: is a client id"},
		{"intercept: {first_port: 65533}", "1: intercept.first_port: leaves no room"},
	} {
		t.Run(test.text, func(t *testing.T) {
			_, err := Parse(test.text)
			wantProblems(t, err, "config:"+test.want)
		})
	}
}

func TestAllProblemsAtOnceInOrder(t *testing.T) {
	_, err := Parse("networks: [{clients: [], policy: x}]\nproxy: {connect_ports: [0, 443, x]}\ncolour: red\nlog: {level: loud}")
	wantProblems(t, err, "config:1: networks[0].policy:", "config:2: proxy.connect_ports[0]:",
		"config:2: proxy.connect_ports[2]:", "config:3: colour:", "config:4: log.level:")
}

func repeat(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i+1, i)
	}
	return text.String()
}

func TestLimits(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"alias bomb":  {"a0: &a0 [x]\n" + repeat(12, "a%[1]d: &a%[1]d ["+strings.Repeat("*a%[2]d,", 9)+"]\n"), "config:1: with aliases"},
		"alias cycle": {"protect: &a [*a]", "config:1: with aliases"},
		"merge cycle": {"dns: &a {<<: *a}", "config:1: with aliases"},
		"policies":    {"policies:\n" + repeat(maxPolicies+1, "- name: p%d-%d\n"), "config:1: policies: has more than"},
		"listeners":   {"dns:\n listen:\n" + repeat(maxListeners+1, " - '[::%d:%d]:53'\n"), "config:2: dns.listen: has more than"},
		"inheritance": {
			"policies:\n- name: default\n  block:\n" + repeat(1000, "  - a%d-%d.example\n") + repeat(600, "- {name: p%d-%d, block: [a]}\n"),
			"config:1: policies: inherit over",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Parse(test.text)
			wantProblems(t, err, test.want)
		})
	}
	_, err := Parse(repeat(5000, "k%d: %d\n"))
	if err == nil || strings.Count(err.Error(), "\n") != maxProblems {
		t.Errorf("problems are not bounded: %v", err)
	}
}

// However a file is cut off or damaged, it gives a complete Config or located problems.
func TestDamagedFiles(t *testing.T) {
	const punctuation = "\n\t :-[]{},*&!|>'\"#%?~0a"
	random := rand.New(rand.NewPCG(1, 2))
	for cut := range len(gateway) {
		damaged := []byte(gateway)
		for range 1 + random.IntN(3) {
			damaged[random.IntN(len(damaged))] = punctuation[random.IntN(len(punctuation))]
		}
		checkOutcome(t, gateway[:cut])
		checkOutcome(t, string(damaged))
	}
}

func FuzzParse(f *testing.F) {
	f.Add(gateway)
	f.Add("policies:\n- &a {name: a, block: ['http://a.example/b']}\n- {<<: *a, name: b, extends: a}")
	f.Fuzz(func(t *testing.T, text string) {
		if lower := strings.ToLower(text); strings.Contains(lower, "file:") || strings.Contains(lower, "include") {
			t.Skip("it would read this machine's files")
		}
		checkOutcome(t, text)
	})
}

func checkOutcome(t *testing.T, text string) {
	t.Helper()
	cfg, err := Parse(text)
	problems, _ := errors.AsType[Problems](err)
	if len(problems) == 0 && (err != nil || cfg.Policies[0].Name != DefaultPolicy || cfg.Timezone == nil) {
		t.Fatalf("%q gives %+v, %v", text, cfg, err)
	}
	for _, problem := range problems {
		if problem.Source != "config" || problem.Line < 1 || strings.Contains(problem.String(), "\n") {
			t.Fatalf("%q gives %q", text, problem)
		}
	}
}

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"phishguard/internal/testkit"
)

// phishguard runs a command, and returns what it printed and its exit status.
func phishguard(t *testing.T, stdin string, arguments ...string) (string, int) {
	t.Helper()
	command := exec.Command(testkit.Binary(t), arguments...)
	command.Stdin = strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	if command.ProcessState == nil {
		t.Fatal(err)
	}
	return string(output), command.ProcessState.ExitCode()
}

func offlineOffice(t *testing.T, settings string) *office {
	o := newOffice(t)
	o.configure(officeLists + settings)
	return o
}

func TestCheckExitStatus(t *testing.T) {
	o := offlineOffice(t, `
policies: [{name: strict, block: [shop.example]}, {name: trial, mode: monitor}]
networks: [{name: kiosks, clients: [10.0.1.0/24], policy: strict}, {name: testers, clients: [10.0.2.0/24], policy: trial}]
`)
	for arguments, want := range map[string]int{
		"shop.example forms.web.example 2001:db8::1": 0,
		"shop.example rumoured.example":              1,
		"forms.web.example/evil":                     1,
		"203.0.113.66":                               1,
		"--client 10.0.1.5 shop.example":             1,
		"--client 10.0.2.5 bad.example":              0,
		"bad.example a..b":                           1,
		"shop.example a..b":                          2,
		"--client laptop shop.example":               2,
		"":                                           2,
	} {
		if output, got := phishguard(t, "", append([]string{"check", "--config", o.config}, strings.Fields(arguments)...)...); got != want {
			t.Errorf("check %s: status %d, want %d:\n%s", arguments, got, want, output)
		}
	}
	if _, err := os.Stat(filepath.Join(o.dir, "state")); err == nil || o.upstream.Total() > 0 {
		t.Error("check wrote state or used the network")
	}
}

func TestCheckReadsLinesAsPeopleSaveThem(t *testing.T) {
	o := offlineOffice(t, "policies: [{name: default, block_at: off}]")
	clean := lookalike + "\nwikipedia.org\nnot a name\nhttps://bad.example/x\n"
	want, _ := phishguard(t, clean, "check", "--config", o.config, "--json", "-")

	var got []string
	for line := range strings.Lines(want) {
		var result struct {
			Input, Action, Policy string
			Score                 float64
			Reasons               []struct{ Kind, Text string }
		}
		if err := json.Unmarshal([]byte(line), &result); err != nil || result.Reasons == nil || result.Policy != "default" {
			t.Fatalf("%v in %s", err, line)
		}
		summary := result.Input + " " + result.Action
		if len(result.Reasons) > 0 {
			summary += " " + result.Reasons[0].Kind
		}
		if got = append(got, summary); result.Input == lookalike && result.Score < 0.999 || result.Input == "wikipedia.org" && result.Score != 0 {
			t.Errorf("wrong score in %s", line)
		}
	}
	if !slices.Equal(got, []string{lookalike + " warn lookalike", "wikipedia.org allow", "not a name invalid", "https://bad.example/x block list"}) {
		t.Errorf("got %q", got)
	}

	windows := strings.ReplaceAll(clean, "\n", " \r\n\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, saved := range []string{"\ufeff" + windows, utf16, strings.TrimSpace(clean)} {
		if got, _ := phishguard(t, saved, "check", "--config", o.config, "--json", "-"); got != want {
			t.Errorf("%q gave\n%s", saved, got)
		}
	}
}

func TestCheckKeepsEscapesOutOfTheTerminal(t *testing.T) {
	output, _ := phishguard(t, "http://shop.example/\x1b[2J\n", "check", "--config", offlineOffice(t, "").config, "-")
	if strings.Contains(output, "\x1b") || !strings.Contains(output, `\x1b[2J`) {
		t.Errorf("got %q", output)
	}
}

func TestValidate(t *testing.T) {
	dir := t.TempDir()
	testkit.WriteFile(t, dir, "page.txt", "<!doctype html>\n<html></html>\n")
	for config, want := range map[string]struct {
		valid bool
		texts []string
	}{
		"lists: [{name: own, source: /only/on/the/router.txt}]\n":    {true, []string{"note:", "router.txt"}},
		"dns:\n  listen: []\n  upstream: [192.0.2.1]\n":              {false, []string{"site.yaml:3", "upstream", "upstreams"}},
		"networks:\n  - {name: a, clients: [10.0.0.1], policy: b}\n": {false, []string{"site.yaml:2", "policy"}},
		"dns:\n  records: [nas.lan A not-an-address]\n":              {false, []string{"site.yaml:2", "dns.records"}},
		"lists: [{name: own, source: page.txt}]\n":                   {false, []string{"own", "a web page"}},
	} {
		output, status := phishguard(t, "", "validate", "--config", testkit.WriteFile(t, dir, "site.yaml", config))
		if expectTexts(t, output, want.texts...); (status == 0) != want.valid {
			t.Errorf("status %d for %s", status, config)
		}
	}
}

func TestAListedRootURLDoesNotTakeDownAProtectedSite(t *testing.T) {
	o := offlineOffice(t, "protect: [ourbank.example]")
	testkit.WriteFile(t, o.dir, "phish.txt", "https://ourbank.example/\nhttps://stranger.example/\n")
	for input, want := range map[string]int{"ourbank.example": 0, "https://ourbank.example/account": 0, "https://ourbank.example/": 1, "stranger.example": 1} {
		if output, got := phishguard(t, "", "check", "--config", o.config, input); got != want {
			t.Error(output)
		}
	}
}

package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func readManual(t *testing.T) string {
	t.Helper()
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(manual), "\r\n", "\n")
}

func codeBlocks(t *testing.T, manual, language string) []string {
	t.Helper()
	var blocks []string
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(manual, -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("the manual has no %s block", language)
	}
	return blocks
}

func TestManualListsEveryKeyWithItsDefault(t *testing.T) {
	documented := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\S+)` \\| (.+?) \\|").FindAllStringSubmatch(readManual(t), -1) {
		documented[row[1]] = row[2]
	}
	delete(documented, includeField.key)
	// One entry in each list, with as few keys as it can have.
	bare := mustParse(t, `
dns: {forward: [{zones: lan, upstreams: 10.0.0.1}]}
lists: [{source: a.txt}]
protect: [a.example]
alerts: ["https://hooks.example/"]
devices: [{name: tv, clients: [10.0.0.9]}]
networks: [{clients: [], schedule: [{policy: default}]}]`)
	bare.DNS.Forward[0].Zones = nil

	for f := range allKeys(configType) {
		if isMapping(f.typ) || f.typ.Kind() == reflect.Slice && isMapping(f.typ.Elem()) {
			continue
		}
		cell, found := documented[f.key]
		delete(documented, f.key)
		switch {
		case !found:
			t.Errorf("docs/configuration.md needs a row for %s", f.key)
		case f.has(traitRequired) && cell != "required":
			t.Errorf("%s is required, and its row says %s", f.key, cell)
		case strings.HasPrefix(cell, "`"):
			checkDocumentedDefault(t, f, strings.Trim(cell, "`"), bare)
		}
	}
	for key := range documented {
		t.Errorf("docs/configuration.md has a row for %s, which is no key", key)
	}
}

func checkDocumentedDefault(t *testing.T, f field, text string, bare *Config) {
	t.Helper()
	actual := reflect.ValueOf(bare).Elem()
	for _, index := range f.index {
		if actual.Kind() == reflect.Slice && actual.Len() == 0 {
			t.Fatalf("%s: give the test's bare configuration an entry that holds it", f.key)
		} else if actual.Kind() == reflect.Slice {
			actual = actual.Index(0)
		}
		actual = actual.Field(index)
	}
	l, stated := newLoader(nil), reflect.New(f.typ).Elem()
	l.decodeVariable(text, f, stated)
	bothEmpty := text == "[]" && actual.Len() == 0
	if l.err() != nil || !bothEmpty && !reflect.DeepEqual(stated.Interface(), actual.Interface()) {
		t.Errorf("%s is %v by default, and its row says %s (%v)", f.key, actual, text, l.err())
	}
}

func TestManualExamples(t *testing.T) {
	manual := readManual(t)
	validate := func(example string) error {
		inFolder(t, map[string]string{"phishguard.yaml": example, "conf.d/a.yaml": "{}"})
		_, _, err := Validate("phishguard.yaml")
		return err
	}
	for _, example := range codeBlocks(t, manual, "yaml") {
		if err := validate(example); err != nil {
			t.Errorf("%s\n%v", example, err)
		}
	}
	wantPrinted(t, validate(codeBlocks(t, manual, "yaml refused")[0]), strings.TrimSpace(codeBlocks(t, manual, "text")[0]))
	for line := range strings.Lines(codeBlocks(t, manual, "sh")[0]) {
		name, text, _ := strings.Cut(line, "=")
		t.Setenv(name, strings.Trim(text, "'\n"))
	}
	cfg := mustLoad(t, "")
	wantPrinted(t, []any{cfg.Log.Level, cfg.DNS.Listen, cfg.Proxy.Listen, cfg.Policies[0].Mode}, "[DEBUG [192.168.1.1:53 [fd00::1]:53] [] monitor]")
}

func TestExampleFiles(t *testing.T) {
	paths, _ := filepath.Glob("../../configs/*.yaml")
	if len(paths) < 3 {
		t.Fatalf("found only %q", paths)
	}
	for _, path := range paths {
		mustLoad(t, path)
	}
	feeds := defaults().Lists
	if office := mustLoad(t, "../../configs/office.yaml"); !reflect.DeepEqual(office.Lists[:len(feeds)], feeds) {
		t.Error("office.yaml no longer repeats the default feeds")
	}
}

func TestRouterExampleLeavesOpenWrtItsPorts(t *testing.T) {
	router := mustLoad(t, "../../configs/router.yaml")
	for _, s := range newLoader(nil).checkListeners(router) {
		if s.Port() == 53 || s.Port() == 80 || s.Port() == 443 {
			t.Errorf("%s takes %s from dnsmasq or LuCI", s.key, s.AddrPort)
		}
		if s.Addr() == router.InterceptedPageAddresses()[0] {
			t.Errorf("warnings point at the router's own address %s", s.Addr())
		}
	}
}

package e2e

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"phishguard/internal/config"
	"phishguard/internal/events"
	"phishguard/internal/testkit"
)

func projectFile(t *testing.T, path string) string {
	return readFile(t, filepath.Join(testkit.Root(), path))
}

// matches returns the first group of each match, sorted and without repeats.
func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func expectSame(t *testing.T, what string, documented, actual []string) {
	t.Helper()
	for _, name := range slices.Concat(documented, actual) {
		if slices.Contains(documented, name) != slices.Contains(actual, name) {
			t.Errorf("%s %s: in docs/monitoring.md %v, in the daemon %v", what, name, slices.Contains(documented, name), slices.Contains(actual, name))
		}
	}
}

func TestManualListsEveryMetricAndField(t *testing.T) {
	o := startOffice(t, "devices: [{name: desk, clients: [127.0.0.1]}]")
	manual := projectFile(t, "docs/monitoring.md")
	// A metric with labels is absent until it has a value, and these need a router or a registry for one.
	unused := projectFile(t, "internal/intercept/keeper.go") + projectFile(t, "internal/rdap/rdap.go")
	metrics := slices.DeleteFunc(matches(`# TYPE (\w+)`, o.adminPage("/metrics")), regexp.MustCompile(`^phishguard_(go|process)_`).MatchString)
	expectSame(t, "metric", matches("(?m)^\\| `(phishguard_\\w+)`", manual), append(metrics, matches(`"(phishguard_\w+)"`, unused)...))

	fields, _, _ := strings.Cut(manual, "| Metric |")
	documented := matches("(?m)^\\| `(\\w+)`", fields)
	var inEntry []string
	for field := range reflect.TypeFor[events.Entry]().Fields() {
		inEntry = append(inEntry, strings.TrimSuffix(field.Tag.Get("json"), ",omitempty"))
	}
	expectSame(t, "entry's field", append(documented, "id", "-"), inEntry)
	o.device("127.0.0.1").send(o.proxy, "http://bad.example/page", "")
	inLine := slices.Collect(maps.Keys(o.AwaitLine("msg", "verdict")))
	expectSame(t, "line's field", append(documented, "level", "msg"), append(inLine, "mac")) // loopback has no MAC
}

// grafanaQueries returns the dashboard's queries, with its variables filled in.
func grafanaQueries(t *testing.T) (queries []string) {
	fill := strings.NewReplacer("$__rate_interval", "5m", "$__range", "1d")
	type dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	for _, panel := range decoded[dashboard](t, projectFile(t, "monitoring/grafana-dashboard.json")).Panels {
		queries = append(queries, fill.Replace(panel.Targets[0].Expr))
	}
	return queries
}

func TestQueriesUseRealMetricsAndLabels(t *testing.T) {
	scraped := startOffice(t, "").adminPage("/metrics")
	queries := append(grafanaQueries(t), matches(`expr: (.*)`, projectFile(t, "monitoring/prometheus-rules.yaml"))...)
	if len(queries) < 20 {
		t.Fatalf("found only %q", queries)
	}
	for _, query := range queries {
		var series []string
		for _, name := range matches(`(phishguard_\w+)`, query) {
			own := matches(`(?m)^(`+name+`[{ ].*)`, scraped)
			if series = append(series, own...); len(own) == 0 && !strings.HasPrefix(name, "phishguard_process_") { // which not every system has
				t.Errorf("there is no metric %s", name)
			}
		}
		grouped := matches(`(\w+)`, strings.Join(matches(`by \((.*?)\)`, query), " "))
		for _, label := range append(grouped, matches(`(\w+)!?=~?"`, query)...) {
			if label == "instance" || label == "job" { // Prometheus adds these
				continue
			}
			values := strings.Split(strings.Join(matches(label+`!?=~?"(.*?)"`, query), "|"), "|")
			if slices.ContainsFunc(values, func(value string) bool { return !strings.Contains(strings.Join(series, "\n"), label+`="`+value) }) {
				t.Errorf("%s: no series has %s=%q", query, label, values)
			}
		}
	}
}

func TestPrometheusAcceptsTheQueries(t *testing.T) {
	promtool := testkit.Program(t, "promtool")
	var rules []map[string]string
	for _, query := range grafanaQueries(t) {
		rules = append(rules, map[string]string{"record": "panel", "expr": query})
	}
	panels, _ := json.Marshal(map[string]any{"groups": []any{map[string]any{"name": "grafana", "rules": rules}}})
	testkit.Run(t, promtool, "check", "rules", "--lint=none",
		filepath.Join(testkit.Root(), "monitoring", "prometheus-rules.yaml"), testkit.WriteFile(t, t.TempDir(), "panels.yaml", string(panels)))
}

func TestOperationsManualExamplesLoad(t *testing.T) {
	for _, name := range []string{"dashboard", "access", "overrides", "look-back", "log", "alerts", "fleet"} {
		example := matches("(?s)```yaml\n(.*?)```", projectFile(t, "docs/"+name+".md"))[0]
		if _, _, err := config.Validate(testkit.WriteFile(t, t.TempDir(), "example.yaml", example)); err != nil {
			t.Errorf("docs/%s.md: %v", name, err)
		}
	}
}

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// schema is the part of OpenAPI's schemas that our description uses.
type schema struct {
	Ref        string `yaml:"$ref"`
	Type       string
	Enum       []any
	Required   []string
	Properties map[string]schema
	Items      *schema
}

type description struct {
	Paths map[string]map[string]struct {
		Responses map[string]struct {
			Content map[string]struct{ Schema schema }
		}
	}
	Components struct{ Schemas map[string]schema }
}

// check is stricter than OpenAPI: a field that is not described is a fault.
func (d *description) check(t *testing.T, where string, s schema, value any) {
	if s.Ref != "" {
		s = d.Components.Schemas[strings.TrimPrefix(s.Ref, "#/components/schemas/")]
	}
	kind := map[string]string{"string": "string", "bool": "boolean", "float64": "number"}[fmt.Sprintf("%T", value)]
	switch value := value.(type) {
	case float64:
		if s.Type == "integer" && value == float64(int64(value)) {
			kind = s.Type
		}
	case []any:
		for kind = "array"; len(value) > 0 && s.Items != nil; value = value[1:] {
			d.check(t, where+"[]", *s.Items, value[0])
		}
	case map[string]any:
		kind = "object"
		for _, name := range s.Required {
			if value[name] == nil {
				t.Errorf("%s lacks %s", where, name)
			}
		}
		for name, field := range value {
			d.check(t, where+"."+name, s.Properties[name], field)
		}
	}
	if kind == "" || kind != s.Type || s.Enum != nil && !slices.Contains(s.Enum, value) {
		t.Errorf("%s is %v, and is described as %q %v", where, value, s.Type, s.Enum)
	}
}

func TestAnswersFitTheirDescription(t *testing.T) {
	o := startBusyOffice(t)
	var d description
	if err := yaml.Unmarshal([]byte(o.api(http.MethodGet, "/openapi.yaml", "").body), &d); err != nil || len(d.Paths) == 0 {
		t.Fatal(err)
	}
	o.awaitAPI("/log", lookalike)
	for _, call := range []string{
		`POST /overrides {"action":"allow","target":"ads.example","for":"1h","note":"a test"}`, `POST /overrides {"action":"pause","device":"Printer"}`,
		`POST /session {"secret":"` + o.token("admin.token") + `"}`, "POST /alerts/test", "GET /status", "GET /activity", "GET /lists", "GET /upstreams",
		"GET /devices", "GET /log", "GET /why?target=" + lookalike, "GET /why?target=http://ads.example/a", "GET /visits?target=example",
		"GET /preview?warn_at=off", "GET /overrides", "GET /incidents", "GET /reports", "GET /audit",
	} {
		parts := append(strings.SplitN(call, " ", 3), "")
		path, _, _ := strings.Cut(parts[1], "?")
		body := o.api(parts[0], parts[1], parts[2]).expect(t, http.StatusOK).body
		if strings.HasPrefix(body, "[]") {
			t.Errorf("%s is empty, so it shows nothing", call)
		}
		d.check(t, path, d.Paths[path][strings.ToLower(parts[0])].Responses["200"].Content["application/json"].Schema, decoded[any](t, body))
	}
	for _, path := range []string{"/incidents", "/reports", "/overrides"} {
		id := decoded[[]map[string]any](t, o.api(http.MethodGet, path, "").body)[0]["id"]
		o.api(http.MethodDelete, fmt.Sprint(path, "/", id), "").expect(t, http.StatusNoContent)
		o.api(http.MethodDelete, fmt.Sprint(path, "/", id), "").expect(t, http.StatusNotFound, `"error"`)
	}
}

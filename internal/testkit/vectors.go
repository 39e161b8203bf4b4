package testkit

import (
	"encoding/json"
	"os"
	"testing"
)

// Vectors returns the conformance cases of a file in the public data, less
// the comments that stand between them.
func Vectors[Case any](t testing.TB, name string) []Case {
	t.Helper()
	text, err := os.ReadFile(Data(t, "vectors/"+name))
	if err != nil {
		t.Fatal(err)
	}
	var entries []json.RawMessage
	if err := json.Unmarshal(text, &entries); err != nil {
		t.Fatal(err)
	}
	var cases []Case
	for _, entry := range entries {
		var next Case
		if entry[0] == '"' {
			continue
		}
		if err := json.Unmarshal(entry, &next); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, next)
	}
	if len(cases) == 0 {
		t.Fatalf("%s holds no case", name)
	}
	return cases
}

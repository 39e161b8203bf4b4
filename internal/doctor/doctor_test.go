package doctor

import (
	"strings"
	"testing"
	"time"
)

// The other checks need a machine to look at, and are tested in e2e/router.
func TestClock(t *testing.T) {
	now := time.Now()
	for name, test := range map[string]struct {
		built  time.Time
		others []time.Time
		want   Level
	}{
		"right, with no network":    {now.AddDate(0, -1, 0), nil, Fine},
		"eleven years behind":       {now.AddDate(11, 0, 0), nil, Failure},
		"a day from every server":   {now, []time.Time{now.AddDate(0, 0, 1), now.AddDate(0, 0, 1)}, Warning},
		"right, and one server off": {now, []time.Time{now.AddDate(0, 0, -1), now}, Fine},
	} {
		var found []Finding
		v := &visit{Patient: Patient{Built: test.built}, report: func(f Finding) { found = append(found, f) }}
		v.checkClock(test.others)
		if len(found) != 1 || found[0].Level != test.want || strings.Contains(found[0].Text, "NTP") == (test.want == Fine) {
			t.Errorf("%s: %v", name, found)
		}
	}
}

package audit

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
)

func TestTheTrailIsCappedAndKeepsItsOrder(t *testing.T) {
	trail := NewTrail(slog.New(slog.DiscardHandler))
	trail.Open(t.TempDir())
	for i := range 22 {
		trail.Record(fmt.Sprint(i), strings.Repeat("x", maxFileBytes/4))
	}
	var got []string
	for _, change := range trail.Latest(100) {
		got = append(got, change.By)
	}
	if fmt.Sprint(got) != "[21 20 19 18 17 16]" || len(trail.Latest(3)) != 3 {
		t.Errorf("the trail has %v", got)
	}
}

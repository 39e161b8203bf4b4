package feeds

import (
	"testing"

	"phishguard/internal/blocklist"
)

func editionOf(entries int, size int64, endsLine bool) edition {
	return edition{list: &blocklist.List{Entries: entries}, size: size, endsLine: endsLine}
}

func TestCutDownloadsDoNotProveThatAFeedShrank(t *testing.T) {
	s := state{edition: editionOf(100, 1000, true)}
	for range 2 * shrinkSightings {
		if s.vet(editionOf(50, 500, false)) == nil {
			t.Fatal("a cut download was accepted")
		}
	}
	for sighting := 1; sighting <= shrinkSightings; sighting++ {
		if err := s.vet(editionOf(50, 500, true)); (err == nil) != (sighting == shrinkSightings) {
			t.Errorf("whole download %d: %v", sighting, err)
		}
	}
}

func TestAFeedThatGrewIsNotCut(t *testing.T) {
	s := state{edition: editionOf(100, 1000, true)}
	if err := s.vet(editionOf(110, 900, false)); err != nil {
		t.Error(err)
	}
}

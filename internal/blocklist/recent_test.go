package blocklist

import (
	"bufio"
	"io"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"phishguard/internal/config"
	"phishguard/internal/domain"
)

func readRecent(t testing.TB, text io.Reader) (*List, Group) {
	t.Helper()
	list, err := Read(text, config.List{Name: "new", Category: config.CategoryNewDomains}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return list, NewGroup([]*List{list})
}

func TestNewDomainsAreEvidenceAndBlockNothing(t *testing.T) {
	list, group := readRecent(t, strings.NewReader("\ufeff# new\r\nFresh.example\r\nwww.fresh.example\r\n||shop.co.uk^\r\n@@||spared.example^\r\n"))
	if list.Entries != 2 {
		t.Errorf("it has %d entries", list.Entries)
	}
	for site, want := range map[domain.Name]bool{"fresh.example": true, "shop.co.uk": true, "old.example": false, "spared.example": false} {
		if got := group.ListingAsNew(site); (got == list) != want {
			t.Errorf("%s is listed by %v", site, got)
		}
		if group.MatchName(site).List != nil {
			t.Errorf("%s is blocked", site)
		}
	}
	if count := testing.AllocsPerRun(10, func() { group.ListingAsNew("fresh.example") }); count > 0 {
		t.Errorf("a look-up allocates %v times", count)
	}
}

func numberedSite(i int) string { return "site" + strconv.Itoa(i) + ".example" }

// measureRecent returns the bytes that a list of count new domains keeps.
func measureRecent(t testing.TB, count int) (Group, float64) {
	text, writer := io.Pipe()
	go func() {
		lines := bufio.NewWriter(writer)
		for i := range count {
			_, _ = lines.WriteString(numberedSite(i) + "\n") // Flush reports an error
		}
		writer.CloseWithError(lines.Flush())
	}()
	live := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before := live()
	_, group := readRecent(t, text)
	return group, live() - before
}

func TestTenMillionNewDomainsFitIn32MiB(t *testing.T) {
	const count, probes = 10_000_000, 100_000
	group, size := measureRecent(t, count)
	if t.Logf("%.1f MiB", size/(1<<20)); size > 32<<20 {
		t.Error("that is too much")
	}
	chanceHits := 0
	for i := range probes {
		if group.ListingAsNew(domain.Name(numberedSite(i*(count/probes)))) == nil {
			t.Fatalf("site %d is lost", i)
		}
		if group.ListingAsNew(domain.Name(numberedSite(count+i))) != nil {
			chanceHits++
		}
	}
	if chanceHits > 15 { // one is expected
		t.Errorf("%d of %d other sites are listed", chanceHits, probes)
	}
}

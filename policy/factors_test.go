package policy

import (
	"bufio"
	"encoding/csv"
	"slices"
	"strconv"
	"testing"
	"time"

	"phishguard/internal/lab/corpus"
	"phishguard/internal/lab/evaluate"
	"phishguard/internal/testkit"
)

// Few honest sites in the data are young, so the top of their interval stands in for their share.
func TestAgeFactorsAreWithinWhatThePublishedDataSupports(t *testing.T) {
	var rows [][]string
	if err := corpus.OpenText(testkit.Data(t, "papers/hannousse2020.csv.gz"), func(text *bufio.Reader) (err error) {
		rows, err = csv.NewReader(text).ReadAll()
		return err
	}); err != nil {
		t.Fatal(err)
	}
	ageColumn, labelColumn := slices.Index(rows[0], "domain_age"), slices.Index(rows[0], "status")
	for _, band := range []struct {
		from, to time.Duration
		factor   float64
	}{{0, newSiteAge, newSiteFactor}, {newSiteAge, youngSiteAge, youngSiteFactor}} {
		rates := map[string]*evaluate.Rate{"phishing": {}, "legitimate": {}}
		for _, row := range rows[1:] {
			if days, _ := strconv.Atoi(row[ageColumn]); days >= 0 { // less means unknown
				rate := rates[row[labelColumn]]
				if rate.Total++; days >= int(band.from/day) && days < int(band.to/day) {
					rate.Count++
				}
			}
		}
		_, honest := rates["legitimate"].Interval()
		supported := rates["phishing"].Share() / honest
		if t.Logf("%v against %v supports %.1f", *rates["phishing"], *rates["legitimate"], supported); band.factor > supported {
			t.Errorf("a factor of %v is too much", band.factor)
		}
	}
}

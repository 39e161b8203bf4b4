package corpus

import (
	"github.com/zeebo/xxh3"

	"phishguard/internal/domain"
)

// SplitByTime makes a training set and a held-out one from training rows alone,
// so that methods can be compared without wearing out the dev files. It holds
// out phishing sites first reported in or after a month, one row each, and an
// eighth of the honest sites that are not popular.
func (s Set) SplitByTime(month string, popular map[domain.Name]int) (earlier, later Set) {
	known := map[domain.Name]bool{}
	for host := range popular {
		known[host.Split().Site] = true
	}
	for _, rows := range [][]Row{s.Hosts, s.URLs} {
		for i := range rows {
			if row := &rows[i]; row.Phish && row.Month < month {
				known[row.Site] = true
			}
		}
	}
	split := func(rows []Row) (kept, held []Row) {
		taken := map[domain.Name]bool{}
		for _, row := range rows {
			switch {
			case row.Phish && row.Month >= month:
				if !known[row.Site] && !taken[row.Site] {
					held, taken[row.Site] = append(held, row), true
				}
			case !row.Phish && !known[row.Site] && xxh3.HashStringSeed(string(row.Site), 1)%8 == 0:
				held = append(held, row)
			default:
				kept = append(kept, row)
			}
		}
		return kept, held
	}
	earlier.Hosts, later.Hosts = split(s.Hosts)
	earlier.URLs, later.URLs = split(s.URLs)
	return earlier, later
}

package train

import (
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"phishguard/classifier/features"
	"phishguard/classifier/modelfile"
	"phishguard/internal/domain"
	"phishguard/internal/lab/corpus"
	"phishguard/internal/lab/learn"
	"phishguard/internal/weburl"
)

// sample is a name or URL to learn from. A name has no path.
type sample struct {
	weburl.URL
	goal   learn.Goal
	weight float32
}

// source makes samples of one sort.
type source func() sample

// A false alarm costs more than a miss, which turns the loss to the low end of the ROC curve.
const honestWeight = 8

func phishing(u weburl.URL) sample { return sample{u, learn.Goal{Kind: learn.Positive}, 1} }

func honest(u weburl.URL) sample { return sample{u, learn.Goal{Kind: learn.Negative}, honestWeight} }

func named(name string) weburl.URL { return weburl.URL{Host: weburl.Host{Name: domain.Name(name)}} }

func inputOf(row *corpus.Row) weburl.URL {
	if row.IsURL {
		return row.URL
	}
	return weburl.URL{Host: row.Host}
}

func homePage(u weburl.URL) weburl.URL {
	u.Path = "/"
	return u
}

// decks are the corpus's rows, weighted.
type decks struct {
	phishHosts, honestHosts, phishURLs, honestURLs deck[*corpus.Row]
}

// corpusMix returns what to train on, and in which proportions.
func corpusMix(set corpus.Set, file *modelfile.File, random *rand.Rand) (mix deck[source]) {
	rows := weigh(set, file.Known)
	made := newForge(rows, file, random)
	addRows := func(rows *deck[*corpus.Row], label func(weburl.URL) sample, share float64) {
		if !rows.empty() {
			mix.add(func() sample { return label(inputOf(rows.deal(random))) }, share)
		}
	}
	addMade := func(next func() weburl.URL, share float64) {
		mix.add(func() sample { return honest(next()) }, share)
	}
	atHome := func(label func(weburl.URL) sample) func(weburl.URL) sample {
		return func(u weburl.URL) sample { return label(homePage(u)) }
	}
	addRows(&rows.phishHosts, phishing, 22)
	addRows(&rows.honestHosts, honest, 26)
	addRows(&rows.phishURLs, phishing, 20)
	addRows(&rows.honestURLs, honest, 28)
	addRows(&rows.phishHosts, atHome(phishing), 8)
	addRows(&rows.honestHosts, atHome(honest), 0.7)
	// More of these means fewer false alarms on such traffic, and less recall.
	addMade(made.onAbusedSuffix, 1.9)
	addMade(func() weburl.URL { return homePage(made.onAbusedSuffix()) }, 0.25)
	addMade(made.withServiceLabel, 1)
	addMade(made.cloudName, 0.3)
	addMade(made.signInPage, 1.6)
	addMade(made.movedPage, 0.45)
	addMade(made.sharedPage, 0.3)
	return mix
}

func weigh(set corpus.Set, known modelfile.Known) *decks {
	rows := new(decks)
	weighRows(set.Hosts, &rows.phishHosts, &rows.honestHosts, known)
	weighRows(set.URLs, &rows.phishURLs, &rows.honestURLs, known)
	return rows
}

// weighRows favours recent phishing, and keeps a big site or campaign from drowning the rest.
func weighRows(rows []corpus.Row, phish, honest *deck[*corpus.Row], known modelfile.Known) {
	sites, campaigns, newest := map[domain.Name]float64{}, map[campaign]float64{}, ""
	for i := range rows {
		row := &rows[i]
		sites[row.Site]++
		if row.Phish {
			campaigns[campaignOf(row)]++
			newest = max(newest, row.Month)
		}
	}
	for i := range rows {
		row := &rows[i]
		popular := known.Has(row.Site, modelfile.PopularSite)
		switch {
		case !row.Phish && popular: // never judged, but they show what honest sites look like
			honest.add(row, 0.3*math.Pow(sites[row.Site], -0.7))
		case !row.Phish:
			honest.add(row, emphasis(row)*math.Pow(sites[row.Site], -0.35))
		case !popular || row.IsURL && features.IsShared(row.Name):
			crowding := sites[row.Site] * math.Pow(1+campaigns[campaignOf(row)]/20, 0.3)
			phish.add(row, emphasis(row)*recency(row.Month, newest)/crowding)
		}
	}
}

// emphasis corrects for what the corpus has too much or too little of.
func emphasis(row *corpus.Row) float64 {
	switch {
	case row.Source == "jpcert", row.Source == "scamsniffer", row.Source == "tweetfeed":
		return 0.3 // large feeds of one country, one trade, or unverified reports
	case row.Phish:
		return 1
	case row.Slice == "idn", row.IsURL && row.Month >= "2020":
		return 3 // honest international names are few, and most honest links are old
	}
	return 1
}

// campaign groups the rows that one script probably made.
type campaign struct {
	suffix         domain.Name
	month, opening string
}

func campaignOf(row *corpus.Row) campaign {
	parts := features.Split(row.Name)
	if parts.Sub != "" {
		return campaign{parts.Suffix, row.Month, parts.Sub[:min(len(parts.Sub), 4)]}
	}
	if !strings.ContainsAny(parts.Label, "-0123456789") && len(parts.Label) <= 10 {
		return campaign{parts.Suffix, row.Month, string(rune(len(parts.Label)))}
	}
	return campaign{parts.Suffix, row.Month, parts.Label[:min(len(parts.Label), 4)]}
}

// recency halves a row's weight every few months, down to that of an undated row.
func recency(month, newest string) float64 {
	const hoursPerMonth, halfLife, oldWeight = 730, 5, 0.07
	seen, err := time.Parse("2006-01", month)
	if err != nil {
		return oldWeight
	}
	last, _ := time.Parse("2006-01", newest)
	return oldWeight + math.Exp2(-max(last.Sub(seen).Hours(), 0)/hoursPerMonth/halfLife)
}

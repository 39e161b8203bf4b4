// Package pagelab owns training and measuring the page stage. Real kits are
// scarce, so it also makes synthetic ones: honest pages served from another
// host, changed in the ways that kits change them.
package pagelab

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"phishguard/classifier/features"
	"phishguard/classifier/page"
	"phishguard/internal/domain"
	"phishguard/internal/lab/corpus"
	"phishguard/internal/weburl"
)

// Half chooses honest pages by their site, so that a model can be measured on
// sites that it has not seen. Sites that differ only in their suffix stay together.
type Half string

// The halves.
const (
	All       Half = "all"
	Tuning    Half = "tuning"
	Reporting Half = "reporting"
)

func (h Half) holds(host weburl.Host) bool {
	return h == All || (siteHash(host)[0]&1 == 0) == (h == Tuning)
}

func siteHash(host weburl.Host) [sha256.Size]byte {
	return sha256.Sum256([]byte(host.Name.Split().Label))
}

// Sample is one page as one address serves it.
type Sample struct {
	Kind   Kind
	Source string
	URL    *weburl.URL
	Facts  *page.Facts
	// Original is the honest page's own host. It is empty for real phishing.
	Original weburl.Host
}

// Read scans the pages in files, and the copies of each honest one in half.
func Read(paths []string, half Half) (samples []Sample, err error) {
	if half != All && half != Tuning && half != Reporting {
		return nil, fmt.Errorf("--half is all, tuning or reporting, not %q", half)
	}
	for _, path := range paths {
		err := corpus.ReadPages(path, func(row corpus.Page) {
			switch {
			case row.Phish && row.URL == nil:
				row.URL = blandURL(sha256.Sum256([]byte(row.HTML)))
				fallthrough
			case row.Phish:
				samples = append(samples, Sample{Kind: RealPhishing, Source: row.Source, URL: row.URL, Facts: scan(row.HTML)})
			case half.holds(row.URL.Host):
				samples = append(samples, samplesOf(row)...)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	if len(samples) == 0 {
		return nil, fmt.Errorf("there are no pages in %s", strings.Join(paths, ", "))
	}
	return samples, nil
}

func scan(html string) *page.Facts {
	return page.Scan(strings.NewReader(html), "text/html; charset=utf-8")
}

// isOriginal reports whether site is the one that the sample was copied from.
func (s *Sample) isOriginal(site domain.Name) bool {
	return site != "" && site == features.Split(s.Original.Name).Site
}

// isNamesake reports whether site has the original's name, under any suffix.
func (s *Sample) isNamesake(site domain.Name) bool {
	return site.Split().Label == s.Original.Name.Split().Label
}

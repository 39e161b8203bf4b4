// Package corpus owns labelled names and URLs: the public corpus, an admin's
// own files, and how they are split for honest measurement.
package corpus

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"phishguard/classifier/features"
	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

// Row is a labelled name or URL.
type Row struct {
	weburl.URL
	// IsURL is false for a bare name, of which only URL.Name is set.
	IsURL bool
	Phish bool
	// Site is the name's site, or the address as text.
	Site          domain.Name
	Slice, Source string
	// Month is when the row was first seen, as 2006-01, or empty.
	Month string
}

// ParseRow reads a URL or, if the text has no scheme or slash, a name.
func ParseRow(text string) (row Row, err error) {
	if row.URL, err = weburl.Parse(text); err != nil {
		return Row{}, err
	}
	row.IsURL = strings.Contains(text, "/") || row.Addr.IsValid()
	row.Site = features.Split(row.Name).Site
	if row.Addr.IsValid() {
		row.Site = domain.Name(row.Addr.String())
	}
	return row, nil
}

// Text returns the name or the URL.
func (r *Row) Text() string {
	if r.IsURL {
		return r.String()
	}
	return string(r.Name)
}

// HasPath reports whether the row says more than its host.
func (r *Row) HasPath() bool { return r.IsURL && (r.Path != "/" || len(r.Query) > 1) }

// Calibrates reports whether a held-out row's site is among the two thirds that
// set a model's thresholds. The other third checks them.
func (r *Row) Calibrates() bool { return xxh3.HashString(string(r.Site))%3 != 0 }

// Set is rows of names and rows of URLs.
type Set struct{ Hosts, URLs []Row }

// Dev is the held-out rows. Synthetic has made-up honest names and URLs.
type Dev struct {
	Set
	Synthetic []Row
}

// nonCommercial are the sources whose terms forbid training on them.
var nonCommercial = []string{"openphish", "radar", "citizenlab"}

// ReadTrain reads the rows to train on.
func ReadTrain(folder string) (Set, error) {
	set, err := readSet(folder, "train")
	forbidden := func(row Row) bool { return slices.Contains(nonCommercial, row.Source) }
	return Set{slices.DeleteFunc(set.Hosts, forbidden), slices.DeleteFunc(set.URLs, forbidden)}, err
}

// ReadDev reads the held-out rows.
func ReadDev(folder string) (dev Dev, err error) {
	if dev.Set, err = readSet(folder, "dev"); err != nil {
		return Dev{}, err
	}
	dev.Synthetic, err = readRows(folder, "synthetic-dev")
	return dev, err
}

func readSet(folder, part string) (set Set, err error) {
	if set.Hosts, err = readRows(folder, "hosts-"+part); err != nil {
		return Set{}, err
	}
	set.URLs, err = readRows(folder, "urls-"+part)
	return set, err
}

// readRows leaves out what no browser would open, as the daemon never judges it.
func readRows(folder, name string) ([]Row, error) {
	var rows []Row
	err := readTable(folder, name, 5, func(fields []string) error {
		if fields[1] != "phish" && fields[1] != "benign" {
			return fmt.Errorf("the label %q is neither phish nor benign", fields[1])
		}
		if row, err := ParseRow(fields[0]); err == nil {
			row.Phish, row.Slice, row.Source = fields[1] == "phish", fields[2], fields[3]
			row.Month = fields[4][:min(len(fields[4]), len("2006-01"))]
			rows = append(rows, row)
		}
		return nil
	})
	return rows, err
}

// ReadPopular returns each popular host's best rank.
func ReadPopular(folder string) (map[domain.Name]int, error) {
	ranks := map[domain.Name]int{}
	err := readTable(folder, "popular", 3, func(fields []string) error {
		rank, err := strconv.Atoi(fields[2])
		if err != nil {
			return fmt.Errorf("the rank is no number: %w", err)
		}
		if name, err := domain.Parse(fields[0]); err == nil && (ranks[name] == 0 || rank < ranks[name]) {
			ranks[name] = rank
		}
		return nil
	})
	return ranks, err
}

// readTable calls use for each line after the header of a gzipped TSV file.
func readTable(folder, name string, columns int, use func(fields []string) error) error {
	path := filepath.Join(folder, name+".tsv.gz")
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("%w; --corpus must name a folder like the one that docs/training.md describes", err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, 2*weburl.MaxLength)
	for number := 1; lines.Scan(); number++ {
		if number == 1 || len(lines.Bytes()) == 0 {
			continue
		}
		fields := strings.Split(lines.Text(), "\t")
		if len(fields) < columns {
			return fmt.Errorf("%s:%d: a row needs %d columns, split by tabs", path, number, columns)
		}
		if err := use(fields); err != nil {
			return fmt.Errorf("%s:%d: %w", path, number, err)
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

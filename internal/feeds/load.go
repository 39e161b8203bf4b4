// Package feeds owns where lists come from. It reads local files, downloads
// feeds and saves them under cache_dir, refreshes both, and never lets a bad
// copy replace a good one.
//
// A feed's address and headers may hold a key, so they appear in no log line,
// error, metric or file.
package feeds

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"time"

	"phishguard/internal/blocklist"
	"phishguard/internal/blocklist/format"
	"phishguard/internal/config"
	"phishguard/internal/domain"
)

// Status is how one configured list stands.
type Status struct {
	Name                       string
	Entries, Skipped, SetAside int
	SkippedBy                  blocklist.Skipped
	// SetAsideNames has the first few names that were set aside.
	SetAsideNames []domain.Name
	// LastGood is when the source last gave or confirmed the copy in use. It is
	// zero if there is no copy.
	LastGood time.Time
	// Problem is empty for a healthy list.
	Problem string
}

const notDownloaded = "not downloaded yet"

// origin is all that decides what a list's text is and how it is read.
type origin struct {
	config.List
	cacheDir string
	sites    blocklist.Sites
}

type digest = [sha256.Size]byte

// edition is a list as its source gave it at one time.
type edition struct {
	list   *blocklist.List // nil if there is none yet
	digest digest
	size   int64
	// endsLine is whether the text ended with a line break.
	endsLine bool
	// validators ask a server for changes only. They are set only while the
	// edition is on disk, so that one that could not be saved is fetched again.
	validators validators
}

// state is what is known of one list.
type state struct {
	edition
	lastGood time.Time
	problem  string
	// touched is the time on the saved copy.
	touched time.Time

	due      time.Time
	failures int
	// deferred is whether the source asked for the present wait.
	deferred bool
	doubt    doubt
	// otherSource is whether the edition is a stand-in from before the source changed.
	otherSource bool
}

// Load reads local files and saved feeds, using no network and writing nothing.
// A feed with no good saved copy has a Status with a Problem, and no list.
func Load(cfg *config.Config, sites blocklist.Sites) (lists []*blocklist.List, statuses []Status, err error) {
	for _, settings := range cfg.Lists {
		o := origin{settings, cfg.CacheDir, sites}
		s, err := o.load(edition{})
		if err != nil {
			return nil, nil, err
		}
		if s.list != nil {
			lists = append(lists, s.list)
		}
		statuses = append(statuses, s.status(o.Name))
	}
	return lists, statuses, nil
}

// load reads what is on disk. It returns known if a local file still has that text.
func (o *origin) load(known edition) (state, error) {
	now := time.Now()
	if !o.IsFeed() {
		e, err := o.readFile(known)
		if err != nil {
			return state{}, fmt.Errorf("list %q: %w", o.Name, err)
		}
		return state{edition: e, lastGood: now, due: now.Add(o.interval())}, nil
	}
	e, savedAt, err := o.readSaved()
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, errOtherSource):
		return state{problem: notDownloaded, due: now}, nil
	case err != nil:
		return state{problem: fmt.Sprintf("the saved copy cannot be used until the feed is downloaded again: %v", err), due: now}, nil
	case savedAt.After(now): // a router may boot with its clock years behind
		return state{edition: e, lastGood: now, due: now}, nil
	}
	return state{edition: e, lastGood: savedAt, touched: savedAt, due: now.Add(o.interval() - now.Sub(savedAt))}, nil
}

func (o *origin) readFile(known edition) (edition, error) {
	// Opening a pipe would wait for ever.
	if info, err := os.Stat(o.Source); err == nil && !info.Mode().IsRegular() {
		return edition{}, fmt.Errorf("%s is not a file", o.Source)
	}
	file, err := os.Open(o.Source)
	if err != nil {
		return edition{}, err
	}
	defer file.Close()
	// Size and time can stay the same through an edit, and hashing costs far
	// less than a second copy of the list.
	if known.list != nil {
		text := newMeter(io.NewSectionReader(file, 0, known.size+1))
		if _, err := io.Copy(io.Discard, text); err == nil && text.digest() == known.digest {
			return known, nil
		}
	}
	e, err := o.read(file)
	if err != nil {
		return edition{}, fmt.Errorf("%s: %w", o.Source, err)
	}
	return e, nil
}

func (o *origin) read(r io.Reader) (edition, error) {
	text := newMeter(r)
	list, err := blocklist.Read(text, o.List, o.sites)
	if err != nil {
		return edition{}, err
	}
	return edition{list: list, digest: text.digest(), size: text.size, endsLine: text.last == '\n'}, nil
}

// meter takes the measure of a text as it is read.
type meter struct {
	r    io.Reader
	hash hash.Hash
	size int64
	last byte
}

func newMeter(r io.Reader) *meter { return &meter{r: r, hash: sha256.New()} }

func (m *meter) Read(buffer []byte) (int, error) {
	n, err := m.r.Read(buffer)
	if n > 0 {
		m.hash.Write(buffer[:n])
		m.size, m.last = m.size+int64(n), buffer[n-1]
	}
	if m.size > format.MaxBytes {
		return n, format.ErrTooLarge
	}
	return n, err
}

func (m *meter) digest() digest { return digest(m.hash.Sum(nil)) }

func (s *state) status(name string) Status {
	status := Status{Name: name, LastGood: s.lastGood, Problem: s.problem}
	l := s.list
	if l == nil {
		return status
	}
	status.Entries, status.Skipped, status.SkippedBy = l.Entries, l.Skipped.Total(), l.Skipped
	status.SetAside, status.SetAsideNames = l.SetAside, l.SetAsideNames
	if s.problem == "" && (l.Skipped[format.OverLimit] > 0 || l.Entries == 0 && status.Skipped > 0) {
		status.Problem = "entries were skipped: " + l.Skipped.String()
	}
	return status
}

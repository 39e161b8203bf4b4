package overrides

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"phishguard/internal/health"
	"phishguard/internal/statefile"
	"phishguard/policy"
)

const (
	fileName    = "overrides.json"
	fileVersion = 1
	// maxInForce is far beyond what anyone manages by hand.
	maxInForce = 2000
	// maxRecords bounds those in force together with the ended ones kept for the fleet.
	maxRecords = 4 * maxInForce
	// expiryCheck bounds the wait for an expiry, as a router's clock may be set meanwhile.
	expiryCheck = 10 * time.Second
)

// The errors of Set and Remove, apart from ErrInvalid and those of the disk.
var (
	ErrNotFound = errors.New("there is no such override")
	ErrFull     = fmt.Errorf("there are %d overrides already; export them into the config, and remove them", maxInForce)
)

// Store holds the overrides, and keeps an engine and a file in step with them.
type Store struct {
	engine  *policy.Engine
	log     *slog.Logger
	wake    chan struct{}
	trouble health.Warning

	mutex   sync.Mutex // guards the rest
	path    string
	records map[string]Override
	// unreadable is why the file must not be written over.
	unreadable error
	// nextExpiry is zero if nothing in force will expire.
	nextExpiry time.Time
	onChange   func()
}

// NewStore returns an empty store, which can be changed once Open is called.
func NewStore(engine *policy.Engine, log *slog.Logger) *Store {
	return &Store{engine: engine, log: log, wake: make(chan struct{}, 1), records: map[string]Override{}, onChange: func() {}}
}

// OnChange has notify, which must not block, called after each Set and Remove.
func (s *Store) OnChange(notify func()) { s.onChange = notify }

// Open puts the overrides saved in stateDir into force. A file that cannot be
// read is a health warning and is left alone, so that nothing in it is lost.
func (s *Store) Open(stateDir string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.path = filepath.Join(stateDir, fileName)
	saved, err := statefile.Load[[]Override](s.path, fileVersion)
	if errors.Is(err, statefile.ErrDamaged) {
		err = fmt.Errorf("%w; repair or delete it, and reload", err)
	}
	if _, statErr := os.Stat(s.path); statErr != nil {
		err = nil // there is no file to lose
	}
	s.unreadable = err
	s.trouble.Update(s.log, "the saved overrides cannot be read", err)
	s.merge(saved)
	s.apply()
}

// Problems returns the store's health warnings.
func (s *Store) Problems() []string { return s.trouble.Problems() }

// InForce returns the overrides that apply now, the latest first.
func (s *Store) InForce() []Override {
	now := time.Now()
	return slices.DeleteFunc(s.Records(), func(o Override) bool { return !o.AppliesAt(now) })
}

// Records also returns those that were removed or have expired, while a gateway may need to know.
func (s *Store) Records() []Override {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	prune(s.records)
	return latestFirst(s.records)
}

func latestFirst(records map[string]Override) []Override {
	return slices.SortedFunc(maps.Values(records), func(a, b Override) int {
		return cmp.Or(b.Changed.Compare(a.Changed), cmp.Compare(a.ID, b.ID))
	})
}

// Set puts o into force once it is on disk, and returns it as stored.
func (s *Store) Set(o Override) (Override, error) {
	if _, err := o.Compile(); err != nil {
		return o, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	now, others := time.Now(), 0
	for id, other := range s.records {
		if id != o.ID && other.AppliesAt(now) {
			others++
		}
	}
	if others >= maxInForce {
		return o, ErrFull
	}
	return s.commit(o)
}

// Remove ends an override once that is on disk, and returns it.
func (s *Store) Remove(id, by string) (Override, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	o, found := s.records[id]
	if !found || !o.AppliesAt(time.Now()) {
		return o, ErrNotFound
	}
	o.Removed, o.By = true, by
	return s.commit(o)
}

func (s *Store) commit(o Override) (Override, error) {
	// A change beats every version seen so far, even one from a clock that runs ahead.
	o.Changed = time.Now().UTC().Truncate(time.Microsecond)
	for _, seen := range s.records {
		if seen.subject() == o.subject() && !o.Changed.After(seen.Changed) {
			o.Changed = seen.Changed.Add(time.Microsecond)
		}
	}
	next := maps.Clone(s.records)
	for id, timed := range s.records {
		if o.Until.IsZero() && !o.Removed && timed.subject() == o.subject() && timed.AppliesAt(time.Now()) {
			timed.Removed, timed.By, timed.Changed = true, o.By, o.Changed // a word "for good" ends those for a while
			next[id] = timed
		}
	}
	next[o.ID] = o
	if err := s.save(next); err != nil {
		return o, fmt.Errorf("nothing was changed, because it cannot be saved: %w", err)
	}
	s.records = next
	s.apply()
	s.onChange()
	return o, nil
}

// Merge takes up other gateways' records, and returns those that were news.
// They apply even if they cannot be saved, as the fleet still has them.
func (s *Store) Merge(others []Override) []Override {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	news := s.merge(others)
	if len(news) > 0 {
		s.apply()
		s.trouble.Update(s.log, "the fleet's overrides cannot be saved", s.save(s.records))
	}
	return news
}

func (s *Store) merge(others []Override) (news []Override) {
	now := time.Now()
	for _, o := range others {
		if _, err := o.Compile(); err != nil {
			continue
		}
		own, known := s.records[o.ID]
		if known && o.Supersedes(own) || !known && !o.forgettable(now) && len(s.records) < maxRecords {
			s.records[o.ID] = o
			news = append(news, o)
		}
	}
	return news
}

func (s *Store) save(records map[string]Override) error {
	if s.unreadable != nil {
		return s.unreadable
	}
	prune(records)
	return statefile.Save(s.path, fileVersion, latestFirst(records))
}

// prune drops the records that ended longest ago.
func prune(records map[string]Override) {
	now, ended := time.Now(), 0
	for _, o := range latestFirst(records) {
		if o.AppliesAt(now) {
			continue
		}
		if ended++; ended > maxRecords/2 || o.forgettable(now) {
			delete(records, o.ID)
		}
	}
}

func (s *Store) apply() {
	now := time.Now()
	var all []policy.Override
	s.nextExpiry = time.Time{}
	decided := map[string]bool{}
	for _, o := range latestFirst(s.records) {
		if !o.AppliesAt(now) || decided[o.subject()] {
			continue
		}
		decided[o.subject()] = true
		compiled, _ := o.Compile() // it compiled on its way in
		all = append(all, compiled)
		if !o.Until.IsZero() && (s.nextExpiry.IsZero() || o.Until.Before(s.nextExpiry)) {
			s.nextExpiry = o.Until
		}
	}
	s.engine.UseOverrides(all)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Run takes overrides out of force as they expire, until ctx ends.
func (s *Store) Run(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-s.wake:
		case <-time.After(s.expire()):
		}
	}
}

// expire returns how long to wait before the next call.
func (s *Store) expire() time.Duration {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.nextExpiry.IsZero() {
		return expiryCheck
	}
	wait := time.Until(s.nextExpiry)
	if wait <= 0 {
		s.apply()
	}
	return min(wait, expiryCheck)
}

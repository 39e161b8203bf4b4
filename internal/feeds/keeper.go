package feeds

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"phishguard/internal/blocklist"
	"phishguard/internal/config"
)

// maxRefreshes bounds the lists being built at once, each of which takes its
// memory twice, while a stalled server holds up only its own place.
const maxRefreshes = 3

// Options are a Keeper's dependencies. Each may be left out.
type Options struct {
	// Dial reaches a feed's server, resolving through the daemon's own upstreams.
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	Log     *slog.Logger
	Metrics prometheus.Registerer
	// Changed is called by Run, with no lock held, after a refresh swapped a list.
	Changed func()
}

// Keeper holds the configured lists and keeps them fresh. It is safe for concurrent use.
type Keeper struct {
	log       *slog.Logger
	changed   func()
	transport http.RoundTripper
	wake      chan struct{}

	// applying makes one Apply wait for another, without holding up readers.
	applying sync.Mutex
	// mu guards kept, and the state and cancel of its elements.
	mu   sync.Mutex
	kept []*keptList
}

type keptList struct {
	origin origin // never changes
	state  state
	cancel context.CancelFunc // set while a refresh runs
}

// NewKeeper returns a Keeper with no lists.
func NewKeeper(options Options) *Keeper {
	k := &Keeper{log: options.Log, changed: options.Changed, transport: newTransport(options.Dial), wake: make(chan struct{}, 1)}
	if k.log == nil {
		k.log = slog.New(slog.DiscardHandler)
	}
	if options.Metrics != nil {
		options.Metrics.MustRegister(collector{k})
	}
	return k
}

// Apply makes the lists those of cfg. It reads local files and saved feeds, and
// leaves downloads to Run. On an error nothing changes. A list is not read again
// if its text and settings are the same and sites is == to what it was.
func (k *Keeper) Apply(cfg *config.Config, sites blocklist.Sites) error {
	return k.apply(cfg, sites, false)
}

// Start is Apply for a daemon that has no lists to fall back on. A local file
// that cannot be read is a Problem, and is tried again.
func (k *Keeper) Start(cfg *config.Config, sites blocklist.Sites) {
	_ = k.apply(cfg, sites, true) // only such files fail
}

func (k *Keeper) apply(cfg *config.Config, sites blocklist.Sites, starting bool) error {
	k.applying.Lock()
	defer k.applying.Unlock()
	var kept, loaded []*keptList
	for _, settings := range cfg.Lists {
		o := origin{settings, cfg.CacheDir, sites}
		l, isNew, err := k.prepare(o)
		if err != nil && !starting {
			return err
		} else if err != nil {
			l, isNew = &keptList{origin: o, state: o.failed(state{}, errors.Unwrap(err), firstRetryUnreachable, maxRetryUnreachable)}, true
		}
		if kept = append(kept, l); isNew {
			loaded = append(loaded, l)
		}
	}
	for _, l := range loaded {
		k.report(l.origin.Name, state{}, l.state)
	}

	k.mu.Lock()
	defer k.mu.Unlock()
	for _, l := range k.kept {
		if l.cancel != nil && !slices.Contains(kept, l) {
			l.cancel()
		}
		// A reload is how an admin asks for the latest, or says that a fault is fixed.
		if l.origin.IsFeed() && !l.state.deferred && l.state.doubt.sightings == 0 {
			l.state.due = time.Now()
		}
	}
	k.kept = kept
	select {
	case k.wake <- struct{}{}:
	default:
	}
	return nil
}

// prepare returns the list for o, reusing what it can of the one that has its name.
func (k *Keeper) prepare(o origin) (l *keptList, isNew bool, err error) {
	var was state
	k.mu.Lock()
	if i := slices.IndexFunc(k.kept, func(l *keptList) bool { return l.origin.Name == o.Name }); i >= 0 {
		l, was = k.kept[i], k.kept[i].state
	}
	k.mu.Unlock()

	same := l != nil && l.origin.sites == o.sites && l.origin.cacheDir == o.cacheDir && reflect.DeepEqual(l.origin.List, o.List)
	var known edition
	if same {
		if known = was.edition; o.IsFeed() {
			return l, false, nil
		}
	}
	s, err := o.load(known)
	if err != nil {
		return nil, false, err
	}
	if l != nil && o.IsFeed() && was.list != nil && s.digest != was.digest && (l.origin.Source == o.Source || s.list == nil) {
		// The copy in use could not be saved, or is the earlier source's. It serves until the download that is now due.
		s = state{edition: was.edition, lastGood: was.lastGood, problem: was.problem, due: time.Now()}
		s.otherSource = was.otherSource || l.origin.Source != o.Source
		s.digest, s.validators = digest{}, validators{}
	}
	return &keptList{origin: o, state: s}, s.list == nil || s.list != was.list, nil
}

// Lists returns the lists that have a good copy, in the configuration's order.
func (k *Keeper) Lists() (lists []*blocklist.List) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, l := range k.kept {
		if l.state.list != nil {
			lists = append(lists, l.state.list)
		}
	}
	return lists
}

// Statuses returns how each configured list stands.
func (k *Keeper) Statuses() (statuses []Status) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, l := range k.kept {
		statuses = append(statuses, l.state.status(l.origin.Name))
	}
	return statuses
}

// outcome is a finished refresh.
type outcome struct {
	list  *keptList
	state state
}

// Run refreshes each list when it is due, until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	// Refreshes are tracked by name, which is what a saved copy goes by: a list's
	// successor waits until its cancelled download has let go of the file.
	running := map[string]bool{}
	done := make(chan outcome)
	for {
		alarm := k.startDue(ctx, running, done)
		select {
		case <-alarm:
		case <-k.wake:
		case result := <-done:
			delete(running, strings.ToLower(result.list.origin.Name))
			if ctx.Err() == nil {
				k.settle(result)
			}
		case <-ctx.Done():
			for range running {
				<-done
			}
			return
		}
	}
}

// startDue starts the refreshes that are due, the longest overdue first, and
// returns a channel that fires when the next one is.
func (k *Keeper) startDue(ctx context.Context, running map[string]bool, done chan<- outcome) <-chan time.Time {
	k.mu.Lock()
	defer k.mu.Unlock()
	byDue := func(a, b *keptList) int { return a.state.due.Compare(b.state.due) }
	for _, l := range slices.SortedStableFunc(slices.Values(k.kept), byDue) {
		name, wait := strings.ToLower(l.origin.Name), time.Until(l.state.due)
		switch {
		case len(running) >= maxRefreshes || ctx.Err() != nil:
			return nil
		case running[name]:
			continue
		case wait > 0:
			return time.After(wait)
		}
		ctx, cancel := context.WithCancel(ctx)
		running[name], l.cancel = true, cancel
		go func(s state) {
			defer cancel()
			done <- outcome{l, l.origin.refresh(ctx, k.transport, s)}
		}(l.state)
	}
	return nil
}

// settle takes up the result of a refresh, unless a reload has replaced its list.
func (k *Keeper) settle(result outcome) {
	l, now := result.list, result.state
	k.mu.Lock()
	was, current := l.state, slices.Contains(k.kept, l)
	if current {
		l.state, l.cancel = now, nil
	}
	k.mu.Unlock()
	if !current {
		return
	}
	k.report(l.origin.Name, was, now)
	if now.list != was.list && k.changed != nil {
		k.changed()
	}
}

// report logs what is new about a list.
func (k *Keeper) report(name string, was, now state) {
	status, before := now.status(name), was.status(name)
	if now.list != was.list {
		attributes := []any{"list", name, "entries", status.Entries}
		if status.Skipped > 0 {
			attributes = append(attributes, "skipped", status.SkippedBy.String())
		}
		k.log.Info("list loaded", attributes...)
		if status.SetAside > 0 && !slices.Equal(status.SetAsideNames, before.SetAsideNames) {
			k.log.Warn("list entries set aside, since they would take down widely used sites; a block rule can still stop them",
				"list", name, "count", status.SetAside, "names", status.SetAsideNames)
		}
	}
	switch status.Problem {
	case before.Problem:
	case "":
		if was.failures > 0 {
			k.log.Info("list recovered", "list", name)
		}
	case notDownloaded:
		k.log.Info("list "+notDownloaded, "list", name)
	default:
		k.log.Warn("list has a problem", "list", name, "problem", status.Problem)
	}
}

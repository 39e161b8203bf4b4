package feeds

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"time"

	"phishguard/internal/blocklist/format"
)

const (
	// A failure is retried after a wait that doubles. The first is short if no
	// server answered, since at boot the network is usually seconds away.
	firstRetryUnreachable = 2 * time.Second
	firstRetryAnswered    = time.Minute
	maxRetryUnreachable   = 5 * time.Minute
	maxRetryAnswered      = time.Hour
	// touchInterval bounds how often an unchanged feed's time is written to flash.
	touchInterval = time.Hour
	// settleTime is how long a local file must rest, lest it be half written.
	settleTime = time.Second
)

func (o *origin) interval() time.Duration { return max(o.Refresh, time.Second) }

// jittered lengthens a wait by up to a tenth, so that gateways do not ask in step.
func jittered(wait time.Duration) time.Duration { return wait + rand.N(wait/10+1) }

// refresh returns the state that follows s once the source has been asked again.
func (o *origin) refresh(ctx context.Context, transport http.RoundTripper, s state) state {
	if o.IsFeed() {
		return o.refreshFeed(ctx, transport, s)
	}
	if info, err := os.Stat(o.Source); err == nil && time.Since(info.ModTime()).Abs() < settleTime && !s.deferred {
		s.due, s.deferred = time.Now().Add(settleTime), true
		return s
	}
	e, err := o.readFile(s.edition)
	if err != nil {
		return o.failed(s, err, firstRetryAnswered, maxRetryAnswered)
	}
	return o.succeeded(e)
}

func (o *origin) succeeded(e edition) state {
	now := time.Now()
	return state{edition: e, lastGood: now, due: now.Add(jittered(o.interval()))}
}

func (o *origin) failed(s state, err error, firstWait, maxWait time.Duration) state {
	const maxDoublings = 16
	wait := min(firstWait<<min(s.failures, maxDoublings), maxWait, o.interval())
	s.failures, s.deferred = s.failures+1, false
	if refused, ok := errors.AsType[*refusal](err); ok && refused.retryAfter > 0 {
		wait, s.deferred = max(wait, refused.retryAfter), true
	}
	s.due = time.Now().Add(jittered(wait))
	switch {
	case s.list != nil:
		s.problem = "not refreshed, so the last good copy stays: " + err.Error()
	case o.IsFeed():
		s.problem = notDownloaded + ": " + err.Error()
	default:
		s.problem = "not in force: " + err.Error()
	}
	return s
}

func (o *origin) refreshFeed(ctx context.Context, transport http.RoundTripper, s state) state {
	fresh, written, saveErr := s.edition, false, error(nil)
	modified, err := o.download(ctx, transport, s.validators, func(body io.Reader, v validators) (err error) {
		saver := o.newSaver(v)
		defer saver.close()
		if fresh, err = o.read(io.TeeReader(body, saver)); err != nil {
			return err
		}
		if err := s.vet(fresh); err != nil {
			return err
		}
		if written, saveErr = saver.commit(fresh.digest); saveErr == nil {
			fresh.validators = v
		}
		return nil
	})
	_, refused := errors.AsType[*refusal](err)
	switch {
	case err == nil:
	case errors.Is(err, errDoubted): // quick retries would not show that it stays so
		return o.failed(s, err, maxRetryAnswered, maxRetryAnswered)
	case modified || refused:
		return o.failed(s, err, firstRetryAnswered, maxRetryAnswered)
	default:
		return o.failed(s, err, firstRetryUnreachable, maxRetryUnreachable)
	}
	if fresh.digest == s.digest {
		fresh.list = s.list
	}
	next := o.succeeded(fresh)
	switch {
	case saveErr != nil:
		next.problem = "in use, but not saved for the next start; check cache_dir and its free space: " + saveErr.Error()
	case written:
		next.touched = next.lastGood
	case next.lastGood.Sub(s.touched) < touchInterval:
		next.touched = s.touched
	case errors.Is(os.Chtimes(o.savedPath(), time.Time{}, next.lastGood), os.ErrNotExist):
		next.validators = validators{} // someone removed the copy, so fetch it whole
	default:
		next.touched = next.lastGood
	}
	return next
}

const (
	// A feed has shrunk if it lost over a quarter of its entries, and more than a few.
	shrinkDivisor = 4
	shrinkSlack   = 2
	// shrinkSightings is how many downloads in a row make a shrunken feed real.
	shrinkSightings = 3
	// cutPatience is how long a feed that stops in mid-line is taken for cut off,
	// and not for one whose publisher has dropped the last line break.
	cutPatience = 24 * time.Hour
)

var errDoubted = errors.New("it is accepted if it stays so")

// doubt follows a run of downloads that are smaller than the good copy, and alike.
type doubt struct {
	entries   int
	sightings int
	since     time.Time
	cut       bool
}

func shrank(before, after int) bool { return before-after > max(before/shrinkDivisor, shrinkSlack) }

// vet says why a download may not replace the edition in use, and notes any doubt.
func (s *state) vet(fresh edition) error {
	entries := fresh.list.Entries
	switch {
	case entries == 0 && fresh.list.Skipped.Total() > 0:
		return fmt.Errorf("it has no entry that may be used (%s)", fresh.list.Skipped)
	case entries == 0:
		return errors.New("it has no entries")
	case fresh.list.Skipped[format.Malformed] > entries+shrinkSlack:
		return errors.New("most of its lines are not entries")
	case s.list == nil, s.otherSource:
		return nil
	}
	cut := s.endsLine && !fresh.endsLine && fresh.size < s.size && entries <= s.list.Entries
	if !cut && !shrank(s.list.Entries, entries) {
		return nil
	}
	d := &s.doubt
	if d.sightings == 0 || d.cut != cut || shrank(d.entries, entries) || shrank(entries, d.entries) {
		*d = doubt{since: time.Now(), cut: cut}
	}
	d.entries, d.sightings = entries, d.sightings+1
	switch {
	case cut && time.Since(d.since) < cutPatience:
		return fmt.Errorf("it is shorter than before and stops in the middle of a line; %w", errDoubted)
	case d.sightings < shrinkSightings:
		return fmt.Errorf("it shrank from %d entries to %d; %w", s.list.Entries, entries, errDoubted)
	}
	return nil
}

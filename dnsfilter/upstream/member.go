package upstream

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"phishguard/dnsfilter/wire"
	"phishguard/internal/config"
)

const (
	// failingAfter failures in a row are more than a lost packet or one dead domain.
	failingAfter = 3
	// retryInterval is how often a failing upstream gets a chance to recover.
	retryInterval = 2 * time.Second
	// An upstream gets a multiple of its usual time before the next is asked too.
	patienceFactor = 4
	minPatience    = 250 * time.Millisecond
	maxPatience    = time.Second
)

var (
	errOvertaken = errors.New("another upstream answered first")
	errTimeout   = errors.New("no answer came in time")
	errMismatch  = errors.New("it answered another question")
	epoch        = time.Now()
)

// transport carries queries to one upstream.
type transport interface {
	// exchange gives up after attemptTimeout, and accepts only a reply to question.
	exchange(ctx context.Context, question wire.Question) (wire.Answer, error)
	close()
}

// member is one upstream and its health.
type member struct {
	settings  config.Upstream
	transport transport
	// anyClock is a second connection, for when the clock is behind the certificate.
	anyClock transport
	log      *slog.Logger
	metrics  memberMetrics

	failures  atomic.Int32 // in a row
	lastError atomic.Pointer[error]
	usualTime atomic.Int64 // a moving average
	lastRetry atomic.Int64 // since epoch
}

func newMember(settings config.Upstream, options Options) *member {
	m := &member{settings: settings, log: options.Log, metrics: options.Metrics.of(settings)}
	to := &endpoint{settings: settings, bootstrap: options.Bootstrap}
	switch settings.Transport {
	case config.UDP:
		m.transport = newUDP(to)
	case config.TCP:
		m.transport = newStream(to, nil)
	default:
		secure := &tls.Config{ServerName: settings.Host, RootCAs: options.Roots, ClientSessionCache: tls.NewLRUClientSessionCache(1)}
		m.transport, m.anyClock = newEncrypted(to, secure), newEncrypted(to, toleratingSlowClock(secure))
	}
	return m
}

func newEncrypted(to *endpoint, secure *tls.Config) transport {
	switch to.settings.Transport {
	case config.HTTPS:
		return newHTTPS(to, secure)
	case config.QUIC:
		return newQUIC(to, secure)
	}
	return newStream(to, secure)
}

func (m *member) ask(ctx context.Context, req request) (outcome result) {
	defer func() { // this may run in a timer's goroutine, where a panic would end the daemon
		if cause := recover(); cause != nil {
			outcome.err = fmt.Errorf("a bug, please report it: %v", cause)
			m.failed(outcome.err)
		}
	}()
	started := time.Since(epoch)
	answer, err := m.transport.exchange(ctx, req.question)
	if err == nil {
		err = refusal(answer)
	}
	switch {
	case err == nil:
		m.succeeded(time.Since(epoch) - started)
	case ctx.Err() == nil:
		m.failed(explainClock(err))
	case errors.Is(context.Cause(ctx), errOvertaken):
		m.failed(errOvertaken)
	}
	if err != nil && isClockBehind(err) && (req.forBootstrap || isTimeServer(req.question.Name())) {
		answer, err = m.anyClock.exchange(ctx, req.question)
	}
	return result{answer, err}
}

func (m *member) succeeded(took time.Duration) {
	m.metrics.seconds.Observe(took.Seconds())
	usual := cmp.Or(m.usualTime.Load(), int64(took))
	m.usualTime.Store(usual + (int64(took)-usual)/8)
	if m.failures.Swap(0) >= failingAfter {
		m.log.Info("DNS upstream answers again", "upstream", m.settings.String())
	}
}

func (m *member) failed(err error) {
	m.metrics.failures.Inc()
	m.lastError.Store(&err)
	if m.failures.Add(1) == failingAfter {
		m.lastRetry.Store(int64(time.Since(epoch)))
		m.log.Warn("DNS upstream is failing", "upstream", m.settings.String(), "error", err.Error())
	}
}

func (m *member) isFailing() bool { return m.failures.Load() >= failingAfter }

func byFailures(a, b *member) int { return cmp.Compare(a.failures.Load(), b.failures.Load()) }

func (m *member) claimRetry() bool {
	last, now := m.lastRetry.Load(), int64(time.Since(epoch))
	return now-last >= int64(retryInterval) && m.lastRetry.CompareAndSwap(last, now)
}

func (m *member) patience() time.Duration {
	return min(max(patienceFactor*time.Duration(m.usualTime.Load()), minPatience), maxPatience)
}

func randomID() uint16 {
	var id [2]byte
	_, _ = rand.Read(id[:]) // it never fails
	return binary.BigEndian.Uint16(id[:])
}

// digestOwn reads the reply on an encrypted channel that carries one query, whose id is 0.
func digestOwn(question wire.Question, reply []byte) (wire.Answer, error) {
	if !question.IsAnsweredBy(reply, 0) {
		return nil, errMismatch
	}
	return question.Digest(reply, true)
}

// Package upstream owns asking other resolvers: the five transports, and the
// choice among a group of resolvers by their health.
package upstream

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/miekg/dns"

	"phishguard/dnsfilter/wire"
	"phishguard/internal/config"
	"phishguard/internal/lan"
)

const (
	// attemptTimeout ends a query before a client's usual five seconds do.
	attemptTimeout = 3 * time.Second
	// maxAttempts is how many upstreams one query may go to.
	maxAttempts = 3
	// MaxDuration is the longest that Exchange takes.
	MaxDuration = maxAttempts*maxPatience + 2*attemptTimeout
	// idleTimeout is how long an unused connection is kept.
	idleTimeout = time.Minute
)

var errNoUpstream = errors.New("no upstream is configured; set dns.upstreams")

// Options is what groups share.
type Options struct {
	Log     *slog.Logger
	Metrics *Metrics
	// Bootstrap looks up the upstreams that are given by name.
	Bootstrap *Group
	// Roots are the trusted certificates, or nil for the system's.
	Roots *x509.CertPool
}

// Group is resolvers that can stand in for each other. The first healthy one is
// asked, and the next as soon as that one fails or is unusually slow.
type Group struct{ members []*member }

// NewGroup returns a group that connects when it is first asked.
func NewGroup(upstreams []config.Upstream, options Options) *Group {
	g := &Group{}
	for _, settings := range upstreams {
		g.members = append(g.members, newMember(settings, options))
	}
	return g
}

// Exchange asks the group. An answer that is not conclusive is returned only
// if no member has a better one.
func (g *Group) Exchange(question wire.Question) (wire.Answer, error) {
	if len(g.members) > 1 {
		question = slices.Clone(question) // the loser of a race outlives this call
	}
	return g.exchange(request{question: question})
}

// request is one query on its way through a group.
type request struct {
	question wire.Question
	// forBootstrap marks the lookup of an upstream's own name.
	forBootstrap bool
}

type result struct {
	answer wire.Answer
	err    error
}

func (r result) isGood() bool { return r.err == nil && r.answer.IsConclusive() }

func (g *Group) exchange(req request) (wire.Answer, error) {
	if len(g.members) == 0 {
		return nil, errNoUpstream
	}
	outcome := race(context.Background(), g.rank(req), req)
	return outcome.answer, outcome.err
}

// rank puts the healthy members first. Now and then it lets a failing one prove
// itself on a copy of the query, so that no client waits for that.
func (g *Group) rank(req request) []*member {
	ranked := g.members
	if slices.ContainsFunc(ranked, (*member).isFailing) && !g.IsFailing() {
		var healthy, failing []*member
		for _, m := range ranked {
			if !m.isFailing() {
				healthy = append(healthy, m)
				continue
			}
			if failing = append(failing, m); m.claimRetry() {
				go m.ask(context.Background(), request{question: slices.Clone(req.question)})
			}
		}
		ranked = slices.Concat(healthy, failing)
	} else if len(ranked) > maxAttempts && g.IsFailing() {
		ranked = slices.SortedFunc(slices.Values(ranked), byFailures) // so that each gets its turn
	}
	return ranked[:min(len(ranked), maxAttempts)]
}

// race asks the first member, and the others too once its patience is spent.
func race(ctx context.Context, members []*member, req request) result {
	if len(members) == 1 {
		return members[0].ask(ctx, req)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	fromOthers := make(chan result, 1)
	timer := time.AfterFunc(members[0].patience(), func() {
		outcome := race(ctx, members[1:], req)
		if fromOthers <- outcome; outcome.isGood() {
			cancel(errOvertaken)
		}
	})
	first := members[0].ask(ctx, req)
	var second result
	switch othersWait := timer.Stop(); {
	case first.isGood():
		return first
	case othersWait:
		second = race(ctx, members[1:], req)
	default:
		second = <-fromOthers
	}
	if second.isGood() || first.err != nil {
		return second
	}
	return first
}

// IsFailing reports whether no member is healthy.
func (g *Group) IsFailing() bool {
	return !slices.ContainsFunc(g.members, func(m *member) bool { return !m.isFailing() })
}

// ProbeNearby sends question to the members on private addresses, which alone
// can send it back, and waits for none of them.
func (g *Group) ProbeNearby(question wire.Question) {
	for _, m := range g.members {
		if m.settings.Addr.IsValid() && lan.IsPrivate(m.settings.Addr) {
			go func() { _, _ = m.transport.exchange(context.Background(), question) }()
		}
	}
}

// Status is the health of one upstream.
type Status struct {
	Name    string
	Healthy bool
	// Latency is a moving average. It is zero until the upstream has answered.
	Latency time.Duration
	// Problem is the latest failure of an upstream that is not healthy.
	Problem string
}

// Statuses returns the health of each member.
func (g *Group) Statuses() (statuses []Status) {
	for _, m := range g.members {
		status := Status{Name: m.settings.String(), Healthy: !m.isFailing(), Latency: time.Duration(m.usualTime.Load())}
		if !status.Healthy {
			status.Problem = (*m.lastError.Load()).Error()
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// Close ends the group's connections.
func (g *Group) Close() {
	for _, m := range g.members {
		m.transport.close()
		if m.anyClock != nil {
			m.anyClock.close()
		}
	}
}

// refusal returns an error for an answer by which a server declines to serve us.
func refusal(answer wire.Answer) error {
	if answer.IsConclusive() || answer.Rcode() == dns.RcodeServerFailure || answer.Rcode() == dns.RcodeNotImplemented {
		return nil // these are about the name or the type
	}
	return fmt.Errorf("it answered %s", dns.RcodeToString[answer.Rcode()])
}

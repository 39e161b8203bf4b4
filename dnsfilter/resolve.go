package dnsfilter

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/miekg/dns"

	"phishguard/dnsfilter/wire"
	"phishguard/internal/domain"
)

// ErrNoSuchHost is wrapped by the error of Resolve for a name without an address.
var ErrNoSuchHost = errors.New("no such host")

// otherFamilyPatience is how long a name's IPv4 addresses wait for its IPv6
// ones, since some servers never answer AAAA.
const otherFamilyPatience = 500 * time.Millisecond

// Resolve returns what name leads to, IPv4 first, through the local records,
// forwarded zones, cache and upstreams that answer clients. It passes no verdict
// and keeps private addresses in.
func (s *Server) Resolve(ctx context.Context, name domain.Name) (aliases []domain.Name, addrs []netip.Addr, err error) {
	current := s.setup.Load()
	if current == nil {
		return nil, nil, fmt.Errorf("looking up %s: the resolver has not started", name)
	}
	v4, err := current.start(name, dns.TypeA)
	if err != nil {
		return nil, nil, fmt.Errorf("looking up %s: %w", name, ErrNoSuchHost)
	}
	v6, _ := current.start(name, dns.TypeAAAA) // the same name
	first := v4.wait(ctx)
	aliases, addrs = first.AppendTargets(nil, nil)
	if len(addrs) > 0 && v6.later != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, otherFamilyPatience)
		defer cancel()
	}
	second := v6.wait(ctx)
	moreAliases, addrs := second.AppendTargets(nil, addrs)
	switch {
	case len(addrs) > 0:
		return mergeChains(aliases, moreAliases), addrs, nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case first.Rcode() == dns.RcodeNameError || first.IsConclusive() && second.IsConclusive():
		err = ErrNoSuchHost
	default:
		err = errors.New("the DNS upstreams gave no answer")
	}
	return nil, nil, fmt.Errorf("looking up %s: %w", name, err)
}

// ReverseName returns the name that local records or a forwarded zone give an
// address. It asks no public upstream.
func (s *Server) ReverseName(ctx context.Context, addr netip.Addr) (domain.Name, error) {
	name, current := reverseName(addr.Unmap().WithZone("")), s.setup.Load()
	if current != nil && current.local.Contains(name) {
		pending, _ := current.start(name, dns.TypePTR) // a reverse name is always valid
		if message, err := pending.question.Unpack(&wire.Reply{Answer: pending.wait(ctx)}); err == nil {
			for _, record := range message.Answer {
				if pointer, ok := record.(*dns.PTR); ok {
					return domain.Parse(pointer.Ptr)
				}
			}
		}
	}
	return "", fmt.Errorf("looking up the name of %s: %w", addr, ErrNoSuchHost)
}

// pendingAnswer is an answer that is at hand, or else will come through later.
type pendingAnswer struct {
	question wire.Question
	answer   wire.Answer
	later    chan wire.Answer
}

func (s *setup) start(name domain.Name, kind uint16) (pendingAnswer, error) {
	question, err := wire.AppendQuestion(nil, name, kind)
	if err != nil {
		return pendingAnswer{}, err
	}
	var buffer []byte
	l := lookup{name: name, question: question}
	reply, how, found := s.peek(&buffer, l)
	if !found {
		later := make(chan wire.Answer, 1)
		go func(l lookup, stale wire.Reply) {
			reply, _ := s.await(l, stale)
			later <- reply.Answer
		}(l.clone(), reply)
		return pendingAnswer{question: question, later: later}, nil
	}
	if how == fromCache {
		s.resolver.prefetch(l, &reply)
	}
	return pendingAnswer{question: question, answer: reply.Answer}, nil
}

func (p pendingAnswer) wait(ctx context.Context) wire.Answer {
	if p.later == nil {
		return p.answer
	}
	select {
	case answer := <-p.later:
		return answer
	case <-ctx.Done():
		return unreachable.Answer
	}
}

// mergeChains adds the aliases that only the second chain has.
func mergeChains(first, second []domain.Name) []domain.Name {
	for _, alias := range second {
		if !slices.Contains(first, alias) {
			first = append(first, alias)
		}
	}
	return first
}

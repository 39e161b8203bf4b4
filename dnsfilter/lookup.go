package dnsfilter

import (
	"net/netip"
	"slices"
	"time"

	"github.com/miekg/dns"

	"phishguard/dnsfilter/wire"
	"phishguard/internal/domain"
)

// lookup is a question, whoever asks it. Its name and question may be borrowed.
type lookup struct {
	name     domain.Name
	question wire.Question
	// from is the address that the query came from, if it came from one.
	from netip.Addr
}

func (l lookup) clone() lookup { return lookup{l.name.Clone(), slices.Clone(l.question), l.from} }

// peek answers from the local records or the cache, whose bytes go in buffer.
// If it finds nothing, reply may still hold a stale answer.
func (s *setup) peek(buffer *[]byte, l lookup) (reply wire.Reply, how outcome, found bool) {
	if s.local.records.of(l.name) != nil {
		chain, beyond := s.local.records.follow(l.name, l.question.Type())
		if beyond != "" {
			return wire.Reply{}, fromLocal, false
		}
		if len(chain) == 0 {
			return nothing(buffer, dns.RcodeSuccess), fromLocal, true
		}
		return composed(l.question, dns.RcodeSuccess, chain, nil), fromLocal, true
	}
	if reply, found = s.resolver.recall(buffer, l.question, time.Duration(s.ServeStale)); found {
		return reply, fromCache, true
	}
	if reply.Answer == nil && s.resolver.forwardFor(l) == nil {
		if rcode, kept := s.local.keepsHome(l.name, l.question.Type()); kept {
			return nothing(buffer, rcode), fromLocal, true
		}
	}
	return reply, fromStaleCache, false
}

// await answers what peek could not. stale is the reply that peek returned.
func (s *setup) await(l lookup, stale wire.Reply) (wire.Reply, outcome) {
	if s.local.records.of(l.name) == nil {
		return s.resolver.await(l, stale)
	}
	// A local CNAME leads to a name that is not a local record.
	chain, beyond := s.local.records.follow(l.name, l.question.Type())
	question, err := wire.AppendQuestion(nil, beyond, l.question.Type())
	if err != nil {
		return unreachable, failed
	}
	target := lookup{beyond, question, l.from}
	reply, how, found := s.peek(new([]byte), target)
	if !found {
		reply, how = s.resolver.await(target, reply)
	} else if how == fromCache {
		// Called cached, the local name itself would be prefetched.
		s.resolver.prefetch(target, &reply)
		how = fromLocal
	}
	rest, err := question.Unpack(&reply)
	if err != nil || !reply.Answer.IsConclusive() {
		return unreachable, failed
	}
	return composed(l.question, rest.Rcode, append(chain, rest.Answer...), rest.Ns), how
}

func nothing(buffer *[]byte, rcode int) wire.Reply {
	*buffer = wire.Negative(*buffer, rcode, ownTTL)
	return wire.Reply{Answer: *buffer}
}

func composed(question wire.Question, rcode int, answer, authority []dns.RR) wire.Reply {
	whole, err := question.Compose(rcode, answer, authority)
	if err != nil {
		return failure(dns.ExtendedErrorCodeOther, err.Error())
	}
	whole.MarkAuthoritative()
	return wire.Reply{Answer: whole}
}

package policy

import (
	"fmt"

	"phishguard/classifier"
	"phishguard/internal/config"
	"phishguard/internal/domain"
)

// Kind says what sort of evidence a reason is.
type Kind string

// The kinds of reason.
const (
	KindRule      Kind = "rule"
	KindList      Kind = "list"
	KindGrant     Kind = "grant"
	KindLookalike Kind = "lookalike"
	KindModel     Kind = "model"
	KindPage      Kind = "page"
	KindHost      Kind = "host"
)

// Reason is one ground for a verdict, as a lower-case phrase.
type Reason struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text"`
	// Imitates is the real site behind a lookalike or a copied page.
	Imitates domain.Name `json:"imitates,omitempty"`
}

// Explanation is the part of a verdict that only people need.
type Explanation struct {
	Score float64
	// Reasons starts with the one that decided. It is empty, never nil, when
	// nothing spoke for or against the request.
	Reasons []Reason
}

// Explain returns the score and the reasons. req is the request that was judged.
func (v Verdict) Explain(req *Request) Explanation {
	score := v.Policy.score(req)
	explanation := Explanation{Score: score.total, Reasons: []Reason{}}
	if kind, stated := statedKinds[v.Cause]; stated {
		explanation.Reasons = append(explanation.Reasons, Reason{Kind: kind, Text: string(v.AppendReason(nil, req))})
	}
	if v.Judged != Allow && v.Policy.actionFor(score.total) != Allow {
		explanation.Reasons = append(explanation.Reasons, v.Policy.scoreReasons(req, score)...)
	} else if score.host.factor > 0 {
		explanation.Reasons = append(explanation.Reasons, score.host.reason())
	}
	return explanation
}

// statedKinds holds the causes whose reason does not come from the classifier.
var statedKinds = map[Cause]Kind{ByRule: KindRule, ByList: KindList, ByGrant: KindGrant}

// AppendReason appends the deciding reason to text. For a list it allocates
// nothing, since most blocked DNS answers carry that one.
func (v Verdict) AppendReason(text []byte, req *Request) []byte {
	switch v.Cause {
	case ByRule:
		return v.appendRule(v.appendHop(text, req))
	case ByList:
		return v.appendList(v.appendHop(text, req))
	case ByClassifier:
		return append(text, v.Policy.scoreReasons(req, v.Policy.score(req))[0].Text...)
	case ByGrant:
		return append(text, "the user chose to continue past a warning"...)
	}
	return text
}

func (v Verdict) appendHop(text []byte, req *Request) []byte {
	if v.hop == 0 {
		return text
	}
	text = append(text, "leads to "...)
	if index := int(v.hop) - 1; index < len(req.Aliases) {
		text = append(text, req.Aliases[index]...)
	} else {
		text = req.Addrs[index-len(req.Aliases)].AppendTo(text)
	}
	return append(text, ", which is "...)
}

func (v Verdict) appendRule(text []byte) []byte {
	if v.rule == nil {
		return append(text, "a built-in test name"...)
	}
	verb := "blocked"
	if v.Judged == Allow {
		verb = "allowed"
	}
	if v.Override != nil {
		return v.Override.appendText(text, verb, v.Policy.snapshot.timezone)
	}
	return fmt.Appendf(text, "%s by the rule %s in policy %s", verb, v.rule, v.Policy.Name)
}

func (v Verdict) appendList(text []byte) []byte {
	if v.listedURL {
		text = append(text, "a page that is "...)
	}
	text = append(text, "listed "...)
	if v.list.Category == config.CategoryPhishing {
		text = append(text, "as phishing "...)
	}
	return append(append(text, "in "...), v.list.Name...)
}

func (s *Snapshot) classifierReasons(req *Request) []classifier.Reason {
	if req.URL != nil {
		return s.classifier.ExplainURL(req.URL)
	}
	return s.classifier.ExplainName(req.Host.Name)
}

package policy

import (
	"phishguard/internal/blocklist"
	"phishguard/internal/config"
)

// Action is what happens to a request. A greater one is stricter.
type Action uint8

// The actions.
const (
	Allow Action = iota
	Warn
	Block
)

func (a Action) String() string { return [...]string{"allow", "warn", "block"}[a] }

// Cause is the stage of the decision that settled it.
type Cause uint8

// The causes. Nothing spoke against a request that has NoCause.
const (
	NoCause Cause = iota
	ByRule
	ByList
	ByClassifier
	ByGrant
)

func (c Cause) String() string { return [...]string{"none", "rule", "list", "classifier", "grant"}[c] }

// Verdict is the decision on one request. It borrows nothing from the request,
// and makes its reasons only when they are asked for.
type Verdict struct {
	// Action is what the caller carries out.
	Action Action
	// Judged is the same, except that monitor mode and a pause do not soften it.
	Judged Action
	Cause  Cause
	// Paused is whether the admin has paused filtering for the client.
	Paused bool
	Policy *Policy
	// Override is set where a run-time override decided.
	Override *Override

	rule *config.Rule    // set for ByRule, except on a test name
	list *blocklist.List // set for ByList
	// listedURL is whether the list's entry is the URL rather than its host.
	listedURL bool
	hop       hop
}

// hop is where the rule or list matched: 0 for the host itself, then each
// alias, then each address.
type hop int

// Rule returns the allow or block entry that decided, or nil.
func (v Verdict) Rule() *config.Rule { return v.rule }

// IsThreat tells phishing from ordinary stops, such as ads and the admin's rules.
func (v Verdict) IsThreat() bool {
	return v.Cause == ByClassifier || v.Cause == ByList && v.list.Category == config.CategoryPhishing
}

// CanContinue reports whether the user may lift this verdict.
func (v Verdict) CanContinue() bool { return v.Action == Warn && v.Policy.ContinueFor > 0 }

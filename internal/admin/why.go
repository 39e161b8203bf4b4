package admin

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"phishguard/internal/check"
	"phishguard/internal/config"
	"phishguard/internal/events"
	"phishguard/internal/overrides"
	"phishguard/internal/redirect"
	"phishguard/policy"
)

// Why is the verdict that a name or a URL would get now, with its grounds.
type Why struct {
	Host string `json:"host"`
	// URL is the address that was judged: for a wrapped link, its destination.
	URL string `json:"url,omitempty"`
	// Action is as judged. Only in the mode "enforce" is it carried out.
	Action    string          `json:"action"`
	Mode      string          `json:"mode"`
	Threat    bool            `json:"threat"`
	Score     float64         `json:"score"`
	Policy    string          `json:"policy"`
	WarnAt    float64         `json:"warn_at"`
	BlockAt   float64         `json:"block_at"`
	DecidedBy string          `json:"decided_by"`
	Rule      string          `json:"rule,omitempty"`
	Locked    bool            `json:"locked"`
	Reasons   []policy.Reason `json:"reasons"`
	// Override is set where one decided.
	Override *overrides.Override `json:"override,omitempty"`
}

// judge decides on the target of a call, for its client if it names one.
func (s *Server) judge(c *call) (policy.Hop, error) {
	target := refang(strings.TrimSpace(c.query.Get("target")))
	req, err := check.Parse(target)
	if err != nil {
		return policy.Hop{}, invalid("target", err)
	}
	if text := c.query.Get("client"); text != "" {
		if req.Client, err = s.clientFor(text); err != nil {
			return policy.Hop{}, invalid("client", err)
		}
	}
	hop := policy.Hop{Request: req, Verdict: s.options.Engine.Decide(&req)}
	if link, err := redirect.Parse(target); err == nil && req.URL != nil {
		return s.options.Engine.DecideLink(req.Client, link), nil
	}
	// A name may have been stopped for its CNAME, its address or its page, which only a real request shows.
	for _, stop := range s.options.Events.Journal.Recent(func(stop *events.Stop) bool { return stop.Request.Host == req.Host }) {
		again := stop.Request
		again.Client = req.Client
		if verdict := s.options.Engine.Decide(&again); verdict.Judged > hop.Verdict.Judged {
			hop = policy.Hop{Request: again, Verdict: verdict}
		}
	}
	return hop, nil
}

func (s *Server) why(c *call) (any, error) {
	hop, err := s.judge(c)
	if err != nil {
		return nil, err
	}
	req, verdict := &hop.Request, hop.Verdict
	explanation := verdict.Explain(req)
	why := Why{
		Host: req.Host.String(), Action: verdict.Judged.String(), Mode: events.Mode(verdict), Threat: verdict.IsThreat(),
		Score: explanation.Score, Policy: verdict.Policy.Name, WarnAt: float64(verdict.Policy.WarnAt), BlockAt: float64(verdict.Policy.BlockAt),
		DecidedBy: verdict.Cause.String(), Locked: verdict.Policy.Locks(req), Reasons: explanation.Reasons,
	}
	if req.URL != nil {
		why.URL = req.URL.WithoutQuery()
	}
	if rule := verdict.Rule(); rule != nil {
		why.Rule = rule.String()
	}
	if verdict.Override != nil {
		why.DecidedBy = "override"
		for _, o := range s.options.Overrides.InForce() {
			if o.Target == why.Rule && o.Audience() == verdict.Override.Scope.String() {
				why.Override = &o
				break // the latest shadows the others
			}
		}
	}
	return why, nil
}

// visits answers "did anyone click that link?", for its destination if it wraps one.
func (s *Server) visits(c *call) (any, error) {
	target := refang(strings.TrimSpace(c.query.Get("target")))
	req, err := check.Parse(target)
	if err != nil {
		return nil, invalid("target", err)
	}
	if link, err := redirect.Parse(target); err == nil && req.URL != nil {
		chain := link.Unwrapped()
		req.Host = chain[len(chain)-1].Host
	}
	return orEmpty(s.options.History.Visits(req.Host)), nil
}

// maxPreviewChanges is about what someone will look through.
const maxPreviewChanges = 100

type preview struct {
	Hosts      int             `json:"hosts"`
	Since      time.Time       `json:"since,omitzero"`
	WarnedNow  int             `json:"warned_now"`
	WarnedThen int             `json:"warned_then"`
	Changes    []previewChange `json:"changes"`
}

type previewChange struct {
	Host   string  `json:"host"`
	Score  float64 `json:"score"`
	Action string  `json:"action"`
}

// preview scores again the unknown hosts that a policy's devices reached lately.
func (s *Server) preview(c *call) (any, error) {
	settings, err := s.policyCalled(cmp.Or(c.query.Get("policy"), config.DefaultPolicy))
	if err != nil {
		return nil, err
	}
	warnAt, err := config.ParseBudget(c.query.Get("warn_at"))
	if err != nil {
		return nil, invalid("warn_at", err)
	}
	hosts, since := s.options.History.Hosts(settings.Name)
	result := preview{Hosts: len(hosts), Since: since, Changes: []previewChange{}}
	inUse := s.options.Engine.PolicyNamed(settings.Name)
	if inUse == nil {
		return result, nil
	}
	for _, host := range hosts {
		score, now, then := inUse.Preview(host, warnAt)
		if now == policy.Warn {
			result.WarnedNow++
		}
		if then == policy.Warn {
			result.WarnedThen++
		}
		if now != then {
			result.Changes = append(result.Changes, previewChange{host.String(), score, then.String()})
		}
	}
	slices.SortFunc(result.Changes, func(a, b previewChange) int { return cmp.Compare(b.Score, a.Score) })
	result.Changes = result.Changes[:min(len(result.Changes), maxPreviewChanges)]
	return result, nil
}

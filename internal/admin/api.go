package admin

import (
	"net/http"
	"time"

	"phishguard/internal/events"
	"phishguard/internal/fleet"
	"phishguard/internal/overrides"
)

// routes is the whole API. A test holds openapi.yaml to it.
func (s *Server) routes() []route {
	return []route{
		{http.MethodPost, "/session", anyone, s.logIn},
		{http.MethodDelete, "/session", reader, s.logOut},
		{http.MethodGet, "/openapi.yaml", reader, describeAPI},
		{http.MethodGet, "/status", reader, s.status},
		{http.MethodGet, "/activity", reader, s.activity},
		{http.MethodGet, "/lists", reader, s.lists},
		{http.MethodGet, "/upstreams", reader, s.upstreams},
		{http.MethodGet, "/devices", reader, s.devices},
		{http.MethodGet, "/fleet", reader, s.fleet},
		{http.MethodGet, "/log", reader, s.log},
		{http.MethodGet, "/why", reader, s.why},
		{http.MethodGet, "/visits", reader, s.visits},
		{http.MethodGet, "/preview", reader, s.preview},
		{http.MethodGet, "/overrides", reader, s.listOverrides},
		{http.MethodPost, "/overrides", administrator, s.setOverride},
		{http.MethodDelete, "/overrides/{id}", administrator, s.removeOverride},
		{http.MethodGet, "/overrides/export", reader, s.exportOverrides},
		{http.MethodGet, "/incidents", reader, s.incidents},
		{http.MethodDelete, "/incidents/{id}", administrator, s.dismissIncident},
		{http.MethodGet, "/reports", reader, s.reports},
		{http.MethodDelete, "/reports/{id}", administrator, s.dismissReport},
		{http.MethodGet, "/audit", reader, s.audit},
		{http.MethodPost, "/alerts/test", administrator, s.testAlerts},
	}
}

// Status is how the gateway stands.
type Status struct {
	Name         string        `json:"name"`
	Version      string        `json:"version"`
	Started      time.Time     `json:"started"`
	Role         string        `json:"role"`
	ConfigHash   string        `json:"config_hash"`
	RulesHash    string        `json:"rules_hash"`
	ModelTrained time.Time     `json:"model_trained"`
	Totals       events.Counts `json:"totals"`
	Lists        int           `json:"lists"`
	ListEntries  int           `json:"list_entries"`
	Overrides    int           `json:"overrides"`
	Incidents    int           `json:"incidents"`
	Reports      int           `json:"reports"`
	Webhooks     int           `json:"webhooks"`
	// Fleet is "off", "connected" or "disconnected".
	Fleet    string               `json:"fleet"`
	Pauses   []overrides.Override `json:"pauses"`
	Policies []PolicySummary      `json:"policies"`
	Problems []string             `json:"problems"`
}

// PolicySummary is a policy's main settings. A zero stands for "off".
type PolicySummary struct {
	Name            string  `json:"name"`
	Mode            string  `json:"mode"`
	WarnAt          float64 `json:"warn_at"`
	BlockAt         float64 `json:"block_at"`
	LookBackSeconds float64 `json:"look_back_seconds"`
}

func (s *Server) status(c *call) (any, error) {
	o, cfg, build := &s.options, s.config(), s.options.Build()
	status := Status{
		Name: fleet.Name(cfg), Version: build.Version, Started: s.started, Role: c.caller.role.String(),
		ConfigHash: build.ConfigHash, RulesHash: build.RulesHash, ModelTrained: build.ModelTrained, Totals: o.Events.Totals(),
		Incidents: len(o.History.Incidents()), Reports: len(o.Reports.All()), Webhooks: len(cfg.Alerts),
		Fleet: "off", Pauses: []overrides.Override{}, Problems: orEmpty(o.Problems()),
	}
	for _, list := range o.Lists() {
		status.Lists, status.ListEntries = status.Lists+1, status.ListEntries+list.Entries
	}
	for _, override := range o.Overrides.InForce() {
		if override.Action == overrides.Pause {
			status.Pauses = append(status.Pauses, override)
		} else {
			status.Overrides++
		}
	}
	for _, p := range cfg.Policies {
		status.Policies = append(status.Policies,
			PolicySummary{p.Name, string(p.Mode), float64(p.WarnAt), float64(p.BlockAt), time.Duration(p.LookBack).Seconds()})
	}
	if o.Fleet.Connected() {
		status.Fleet = "connected"
	} else if cfg.Fleet.Store != "" {
		status.Fleet = "disconnected"
	}
	return status, nil
}

func (s *Server) activity(c *call) (any, error) {
	switch c.query.Get("span") {
	case "hour":
		return s.options.Events.Activity(60, 1), nil
	case "day", "":
		return s.options.Events.Activity(72, 20), nil
	}
	return nil, refusal(http.StatusBadRequest, "span is not valid: write hour or day")
}

// List is how one list stands.
type List struct {
	Name          string    `json:"name"`
	Category      string    `json:"category,omitempty"`
	Action        string    `json:"action"`
	Feed          bool      `json:"feed"`
	Entries       int       `json:"entries"`
	Skipped       int       `json:"skipped"`
	SetAside      int       `json:"set_aside"`
	SkippedCauses string    `json:"skipped_causes,omitempty"`
	Updated       time.Time `json:"updated,omitzero"`
	Problem       string    `json:"problem,omitempty"`
}

func (s *Server) lists(*call) (any, error) {
	lists := []List{}
	for _, status := range s.options.Lists() {
		list := List{
			Name: status.Name, Entries: status.Entries, Skipped: status.Skipped, SetAside: status.SetAside,
			Updated: status.LastGood, Problem: status.Problem,
		}
		if status.Skipped > 0 {
			list.SkippedCauses = status.SkippedBy.String()
		}
		for _, settings := range s.config().Lists {
			if settings.Name == status.Name {
				list.Category, list.Action, list.Feed = settings.Category, string(settings.Action), settings.IsFeed()
			}
		}
		lists = append(lists, list)
	}
	return lists, nil
}

type upstreamHealth struct {
	Name           string  `json:"name"`
	Healthy        bool    `json:"healthy"`
	LatencySeconds float64 `json:"latency_seconds"`
	Problem        string  `json:"problem,omitempty"`
}

func (s *Server) upstreams(*call) (any, error) {
	all := []upstreamHealth{}
	for _, u := range s.options.Upstreams() {
		all = append(all, upstreamHealth{u.Name, u.Healthy, u.Latency.Seconds(), u.Problem})
	}
	return all, nil
}

func (s *Server) fleet(*call) (any, error) { return orEmpty(s.options.Fleet.Peers()), nil }

func (s *Server) incidents(*call) (any, error) { return orEmpty(s.options.History.Incidents()), nil }

func (s *Server) dismissIncident(c *call) (any, error) {
	incident, found := s.options.History.Dismiss(c.PathValue("id"))
	if !found {
		return nil, refusal(http.StatusNotFound, "there is no such incident")
	}
	s.options.Audit.Record(c.caller.name, "dismissed the incident about "+incident.Host)
	return nil, nil
}

func (s *Server) reports(*call) (any, error) { return orEmpty(s.options.Reports.All()), nil }

func (s *Server) dismissReport(c *call) (any, error) {
	report, found := s.options.Reports.Dismiss(c.PathValue("id"))
	if !found {
		return nil, refusal(http.StatusNotFound, "there is no such report")
	}
	s.options.Audit.Record(c.caller.name, "closed the false-alarm report about "+report.Host)
	return nil, nil
}

func (s *Server) audit(c *call) (any, error) {
	limit, err := c.limit()
	return orEmpty(s.options.Audit.Latest(limit)), err
}

func (s *Server) testAlerts(c *call) (any, error) {
	count, err := s.options.Alerts.Test(c.Context())
	if err != nil {
		return nil, refusal(http.StatusBadGateway, err.Error())
	}
	return map[string]int{"sent": count}, nil
}

package admin

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/overrides"
)

// OverrideRequest asks for an allow, a block or a pause. Device and Policy are
// pointers so that an empty one, as a script's unset variable gives, is refused
// and not taken for everyone.
type OverrideRequest struct {
	Action overrides.Action `json:"action"`
	Target string           `json:"target,omitempty"`
	Device *string          `json:"device,omitempty"`
	Policy *string          `json:"policy,omitempty"`
	// For is a length of time such as "1h", or nil for good.
	For  *string `json:"for,omitempty"`
	Note string  `json:"note,omitempty"`
}

// listOverrides takes each parameter that is present as a filter, even an empty one, as callers remove what it returns.
func (s *Server) listOverrides(c *call) (any, error) {
	var wanted overrides.Override
	if c.query.Has("target") {
		rule, err := config.ParseRule(refang(c.query.Get("target")))
		if err != nil {
			return nil, invalid("target", err)
		}
		wanted.Target = rule.String()
	}
	if c.query.Has("device") {
		var err error
		if wanted.Device, err = s.deviceCalled(c.query.Get("device")); err != nil {
			return nil, invalid("device", err)
		}
	}
	audiences := []string{wanted.Audience(), overrides.Override{Device: s.steadiest(wanted.Device)}.Audience()}
	return orEmpty(slices.DeleteFunc(s.options.Overrides.InForce(), func(o overrides.Override) bool {
		return wanted.Target != "" && o.Target != wanted.Target || wanted.Device != "" && !slices.Contains(audiences, o.Audience()) ||
			c.query.Has("policy") && (o.Policy == "" || !strings.EqualFold(o.Policy, c.query.Get("policy"))) ||
			c.query.Has("action") && string(o.Action) != c.query.Get("action")
	})), nil
}

func (s *Server) setOverride(c *call) (any, error) {
	var request OverrideRequest
	if err := c.decode(&request); err != nil {
		return nil, err
	}
	wanted, err := s.overrideFor(&request)
	if err != nil {
		return nil, err
	}
	wanted.By = c.caller.name
	set, err := s.options.Overrides.Set(wanted)
	if err != nil {
		return nil, overrideRefusal(err)
	}
	s.options.Audit.Record(c.caller.name, set.Change())
	return set, nil
}

func (s *Server) overrideFor(request *OverrideRequest) (o overrides.Override, err error) {
	o = overrides.Override{Action: request.Action, Target: refang(request.Target), Note: strings.TrimSpace(request.Note)}
	affected := s.config().Policies
	if request.For != nil {
		length, err := config.ParseDuration(*request.For)
		if err != nil {
			return o, invalid("for", err)
		}
		o.Until = time.Now().Add(length).UTC().Truncate(time.Millisecond)
	}
	if request.Policy != nil {
		settings, err := s.policyCalled(*request.Policy)
		if err != nil {
			return o, err
		}
		o.Policy, affected = settings.Name, []config.Policy{*settings}
	}
	if request.Device != nil {
		if o.Device, err = s.deviceCalled(*request.Device); err != nil {
			return o, invalid("device", err)
		}
		client, _ := s.clientFor(o.Device)
		o.Device, affected = s.steadiest(o.Device), []config.Policy{s.options.Engine.PolicyFor(client).Policy}
	}
	compiled, err := o.Compile()
	if err != nil {
		return o, overrideRefusal(err)
	}
	// The engine would ignore it, and the admin would think that it held.
	if o.Action == overrides.Allow && !slices.ContainsFunc(affected, func(p config.Policy) bool { return !p.LocksAllOf(*compiled.Rule) }) {
		return o, refusal(http.StatusConflict, o.Target+" is under locked_block in the config, which no override lifts")
	}
	return o, nil
}

func overrideRefusal(err error) error {
	switch {
	case errors.Is(err, overrides.ErrInvalid):
		return refusal(http.StatusBadRequest, err.Error())
	case errors.Is(err, overrides.ErrNotFound):
		return refusal(http.StatusNotFound, err.Error())
	case errors.Is(err, overrides.ErrFull):
		return refusal(http.StatusConflict, err.Error())
	}
	return err
}

func (s *Server) removeOverride(c *call) (any, error) {
	removed, err := s.options.Overrides.Remove(c.PathValue("id"), c.caller.name)
	if err != nil {
		return nil, overrideRefusal(err)
	}
	s.options.Audit.Record(c.caller.name, removed.Change())
	return nil, nil
}

func (s *Server) exportOverrides(*call) (any, error) {
	return download{"application/yaml", "overrides.yaml", func(w http.ResponseWriter) error {
		return overrides.Export(w, s.options.Overrides.InForce(), s.config().Policies)
	}}, nil
}

package gateway

import (
	"phishguard/internal/config"
	"phishguard/internal/doctor"
	"phishguard/internal/feeds"
	"phishguard/internal/firewall"
	"phishguard/internal/intercept"
	"phishguard/internal/lan"
	"phishguard/policy"
)

// Rules returns the table that the daemon would install on this machine now,
// from local list files and saved feeds. It installs nothing.
func Rules(cfg *config.Config) (text string, notes []string, err error) {
	s, err := newSetup(cfg)
	if err != nil {
		return "", nil, err
	}
	lists, statuses, err := feeds.Load(cfg, s.model)
	if err != nil {
		return "", nil, err
	}
	view := &lan.View{}
	if err := view.Refresh(); err != nil {
		return "", nil, err
	}
	engine := policy.NewEngine(view)
	engine.Use(s.snapshot(lists))
	plan, problems := intercept.Plan(cfg, view.Links(), engine, lists)
	text, err = firewall.Text(plan)
	return text, append(listProblems(statuses), problems...), err
}

// Patient loads what the daemon would, for the doctor.
func Patient(cfg *config.Config) (doctor.Patient, error) {
	s, err := newSetup(cfg)
	if err != nil {
		return doctor.Patient{}, err
	}
	_, statuses, err := feeds.Load(cfg, s.model)
	return doctor.Patient{Config: cfg, ListNotes: listProblems(statuses), Built: s.model.Trained()}, err
}

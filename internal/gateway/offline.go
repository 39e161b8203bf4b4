package gateway

import (
	"log/slog"

	"phishguard/internal/blocklist"
	"phishguard/internal/config"
	"phishguard/internal/doctor"
	"phishguard/internal/feeds"
	"phishguard/internal/firewall"
	"phishguard/internal/intercept"
	"phishguard/internal/lan"
	"phishguard/internal/overrides"
	"phishguard/policy"
)

// offline is what the daemon would start with: local list files and saved
// feeds. Loading it uses no network and writes nothing.
type offline struct {
	*setup
	lists  []*blocklist.List
	engine *policy.Engine
	view   lan.View
	// viewErr says why the interfaces or the neighbours are unknown.
	viewErr error
	// notes name the lists that are missing or stale.
	notes []string
}

func loadOffline(cfg *config.Config) (*offline, error) {
	s, err := newSetup(cfg)
	if err != nil {
		return nil, err
	}
	lists, statuses, err := feeds.Load(cfg, s.listSites())
	if err != nil {
		return nil, err
	}
	o := &offline{setup: s, lists: lists, notes: listProblems(statuses)}
	o.viewErr, o.engine = o.view.Refresh(), policy.NewEngine(&o.view)
	o.engine.Use(s.snapshot(lists, nil))
	saved := overrides.NewStore(o.engine, slog.New(slog.DiscardHandler))
	saved.Open(cfg.StateDir)
	o.notes = append(o.notes, saved.Problems()...)
	return o, nil
}

// Offline returns an engine that decides as the daemon would, without it and
// without a network. The notes name the lists that are missing or stale.
func Offline(cfg *config.Config) (engine *policy.Engine, notes []string, err error) {
	o, err := loadOffline(cfg)
	if err != nil {
		return nil, nil, err
	}
	return o.engine, o.notes, nil // without the view, only a client's MAC goes unknown
}

// Rules returns the table that the daemon would install on this machine now.
func Rules(cfg *config.Config) (text string, notes []string, err error) {
	o, err := loadOffline(cfg)
	if err != nil {
		return "", nil, err
	} else if o.viewErr != nil {
		return "", nil, o.viewErr
	}
	plan, problems := intercept.Plan(cfg, o.view.Links(), o.engine, o.lists)
	text, err = firewall.Text(plan)
	return text, append(o.notes, problems...), err
}

// Patient returns what the doctor examines.
func Patient(cfg *config.Config) (doctor.Patient, error) {
	o, err := loadOffline(cfg)
	if err != nil {
		return doctor.Patient{}, err
	}
	return doctor.Patient{Config: cfg, ListNotes: o.notes, Built: o.model.Trained()}, nil
}

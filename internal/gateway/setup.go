package gateway

import (
	"fmt"
	"strings"

	"phishguard/classifier"
	"phishguard/classifier/page"
	"phishguard/dnsfilter"
	"phishguard/internal/blocklist"
	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/feeds"
	"phishguard/policy"
)

// setup is a config with all that decisions need from it, apart from the
// lists, which change on their own schedule.
type setup struct {
	config     *config.Config
	model      *classifier.Model
	classifier *classifier.Classifier
	localNames *dnsfilter.LocalNames
	pageModel  *page.Model
}

// RecordCheck makes the config loader refuse a bad local record.
var RecordCheck = config.Check{Key: "dns.records", Accept: dnsfilter.CheckRecord}

// LoadConfig reads the config file at path, or the defaults for "".
func LoadConfig(path string) (*config.Config, error) { return config.Load(path, RecordCheck) }

func newSetup(cfg *config.Config) (*setup, error) {
	model := classifier.Embedded()
	if cfg.Model != "" {
		var err error
		if model, err = classifier.Load(cfg.Model); err != nil {
			return nil, fmt.Errorf("model: %w", err)
		}
	}
	localNames, err := dnsfilter.NewLocalNames(cfg.DNS)
	if err != nil {
		return nil, fmt.Errorf("dns: %w", err)
	}
	pageModel, err := page.Load(cfg.Evidence.PageModel)
	if err != nil {
		return nil, fmt.Errorf("evidence.page_model: %w", err)
	}
	return &setup{cfg, model, classifier.New(model, cfg.Protect), localNames, pageModel}, nil
}

func (s *setup) snapshot(lists []*blocklist.List, registrations policy.Registrations) *policy.Snapshot {
	snapshot := policy.NewSnapshot(s.config, lists, s.classifier, s.localNames.Contains)
	snapshot.UseEvidence(s.pageModel, registrations)
	return snapshot
}

// listSites tells the lists which sites are well known: the model's, and those
// in protect. It compares equal across reloads that change neither.
type listSites struct {
	*classifier.Model
	protected string // each site between two spaces
}

func (s *setup) listSites() listSites {
	sites := []string{""}
	for _, entry := range s.config.Protect {
		for _, name := range append([]domain.Name{entry.Name}, entry.Also...) {
			sites = append(sites, string(name.Split().Site))
		}
	}
	return listSites{s.model, strings.Join(sites, " ") + " "}
}

func (s listSites) WellKnown(name domain.Name) bool {
	site := name.Split().Site
	return s.Model.WellKnown(name) || site != "" && strings.Contains(s.protected, " "+string(site)+" ")
}

func listProblems(statuses []feeds.Status) (problems []string) {
	for _, status := range statuses {
		if status.Problem != "" {
			problems = append(problems, "list "+status.Name+": "+status.Problem)
		}
	}
	return problems
}

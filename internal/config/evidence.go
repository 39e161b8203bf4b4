package config

import (
	"net/url"
	"slices"
	"strings"
)

// CategoryNewDomains marks a list of newly registered domains. Its entries
// raise a score and block nothing.
const CategoryNewDomains = "new-domains"

// Evidence says what is weighed beyond a name or URL.
type Evidence struct {
	Pages bool `mapstructure:"pages"`
	// PageModel is a file to use in place of the embedded page model.
	PageModel string `mapstructure:"page_model" config:"file"`
	RDAP      bool   `mapstructure:"rdap"`
	// RDAPBootstrap is the address of the file that lists the registries.
	RDAPBootstrap string `mapstructure:"rdap_bootstrap"`
}

func defaultEvidence() Evidence {
	return Evidence{Pages: true, RDAPBootstrap: "https://data.iana.org/rdap/dns.json"}
}

// otherWordsForNew would make an ordinary list, which blocks millions of honest sites.
var otherWordsForNew = []string{"new", "nrd", "nrds", "newdomain", "newdomains", "newlyregistered", "newlyregistereddomains"}

func (l *loader) checkEvidence(cfg *Config) {
	if address, err := url.Parse(cfg.Evidence.RDAPBootstrap); err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		l.refuse("evidence.rdap_bootstrap", "is not an address; write an https:// or http:// URL, or leave it out for IANA's")
	}
	for i, list := range cfg.Lists {
		letters := strings.NewReplacer("-", "", "_", "", " ", "").Replace(list.Category)
		if list.Category != CategoryNewDomains && slices.Contains(otherWordsForNew, letters) {
			l.refuse(itemKey("lists", i)+".category", "%q would block every name in the list; did you mean %q?", list.Category, CategoryNewDomains)
		}
	}
}

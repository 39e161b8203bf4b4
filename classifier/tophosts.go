package classifier

import (
	"phishguard/classifier/modelfile"
	"phishguard/internal/domain"
)

// IsTopHost reports whether name is one of the top 10,000 hosts.
func (c *Classifier) IsTopHost(name domain.Name) bool {
	return c.file.Known.Has(name, modelfile.TopHost)
}

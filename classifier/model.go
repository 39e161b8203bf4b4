package classifier

import (
	_ "embed"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"phishguard/classifier/features"
	"phishguard/classifier/modelfile"
	"phishguard/internal/domain"
)

//go:embed phishguard.model
var embedded []byte

// Model is a trained network with its calibration and the well-known sites. It
// is immutable.
type Model struct{ file *modelfile.File }

// A test checks the embedded file's checksum, so that a start need not read it all.
var embeddedModel = sync.OnceValue(func() *Model {
	file, err := modelfile.Open(embedded)
	if err != nil {
		panic(fmt.Errorf("the built-in model is unusable, so run make model: %w", err))
	}
	return FromFile(file)
})

// Embedded returns the model that ships in the binary.
func Embedded() *Model { return embeddedModel() }

// Load reads a model file. It refuses one that is damaged or of another version.
func Load(path string) (*Model, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the model: %w", err)
	}
	defer source.Close()
	data, err := io.ReadAll(io.LimitReader(source, modelfile.MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the model: %w", err)
	}
	if len(data) > modelfile.MaxSize {
		return nil, fmt.Errorf("cannot use %s: a model is at most %d MiB", path, modelfile.MaxSize>>20)
	}
	file, err := modelfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", path, err)
	}
	return FromFile(file), nil
}

// FromFile returns the model that a file holds.
func FromFile(file *modelfile.File) *Model { return &Model{file} }

// File returns the model's content, which the caller must not change.
func (m *Model) File() *modelfile.File { return m.file }

// Trained returns the day on which the model was trained.
func (m *Model) Trained() time.Time { return time.Unix(m.file.Trained, 0).UTC() }

// WellKnown reports whether a name is on a popular site. A tenant is a site of
// its own, so its platform's fame does not count.
func (m *Model) WellKnown(name domain.Name) bool {
	return m.file.Known.Has(features.Split(name).Site, modelfile.PopularSite)
}

// Essential reports whether blocking a name, alone or with its subdomains,
// would take down one of the top 10,000 hosts or a whole hosting platform.
func (m *Model) Essential(name domain.Name, withSubdomains bool) bool {
	if !withSubdomains {
		return m.file.Known.Has(name, modelfile.TopHost)
	}
	return m.file.Known.Has(name, modelfile.Shelter) || isPlatform(name)
}

func isPlatform(name domain.Name) bool {
	if parts := name.Split(); !parts.Platform || parts.Site != "" {
		return false
	}
	// Under a wildcard rule, such as *.compute-1.amazonaws.com, every name is a
	// suffix, though each is one customer's machine.
	return ("any-sibling." + name.Parent()).Split().Site != ""
}

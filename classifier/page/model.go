package page

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
)

const (
	modelVersion = 1
	maxModelSize = 4 << 20
	// maxWeight is far above any trained weight, and keeps every sum finite.
	maxWeight = 50
)

//go:embed page.model.json
var embedded []byte

// Model turns a page's signals into evidence, and evidence into a share of
// honest sites. It is not changed once a Judge has it.
type Model struct {
	Weights Signals
	// Honest holds the evidence against honest pages that ask for secrets, each
	// from weights that were fitted without its site.
	Honest []float64
}

// modelFile is a model as it is stored.
type modelFile struct {
	Version int                `json:"version"`
	Weights map[string]float64 `json:"weights"`
	Honest  []float64          `json:"honest"`
}

// Embedded returns the model that ships in the binary.
var Embedded = sync.OnceValue(func() *Model {
	model, err := decodeModel(embedded)
	if err != nil {
		panic(fmt.Errorf("the built-in page model is unusable, so run make page-model: %w", err))
	}
	return model
})

// Load reads a model file, or returns the embedded model for no path.
func Load(path string) (*Model, error) {
	if path == "" {
		return Embedded(), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the page model: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxModelSize))
	if err != nil {
		return nil, fmt.Errorf("cannot read the page model: %w", err)
	}
	model, err := decodeModel(data)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w; make it again with phishlab page train", path, err)
	}
	return model, nil
}

func decodeModel(data []byte) (*Model, error) {
	var stored modelFile
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, fmt.Errorf("it is damaged or is not a page model (%w)", err)
	}
	if stored.Version != modelVersion {
		return nil, fmt.Errorf("it has version %d, and this program reads version %d", stored.Version, modelVersion)
	}
	model := &Model{Honest: stored.Honest}
	for signal := range SignalCount {
		weight, found := stored.Weights[signal.String()]
		if !found || math.Abs(weight) > maxWeight {
			return nil, fmt.Errorf("it has no usable weight for %s", signal)
		}
		model.Weights[signal] = weight
	}
	if len(model.Honest) == 0 {
		return nil, errors.New("it has no calibration")
	}
	return model, nil
}

// Encode returns the model as a file holds it.
func (m *Model) Encode() ([]byte, error) {
	round := func(value float64) float64 { return math.Round(value*1000) / 1000 }
	stored := modelFile{Version: modelVersion, Weights: map[string]float64{}}
	for signal := range SignalCount {
		stored.Weights[signal.String()] = round(m.Weights[signal])
	}
	for _, evidence := range m.Honest {
		stored.Honest = append(stored.Honest, round(evidence))
	}
	data, err := json.MarshalIndent(stored, "", " ")
	return append(data, '\n'), err
}

// A claim's odds are those of its naming the right site, and were fitted with a
// heavy price on false claims. These turn them into the odds of a kit, and were
// chosen by cross-validation within the tuning half.
const claimScale, claimShift = 3, 3.5

// ordinaryBuild is what the way a page is built adds up to for all but a few
// honest sign-in pages. Only what goes beyond it is evidence.
const ordinaryBuild = 3

// Evidence returns the log of how much likelier the signals are in a kit than
// in an honest page, and the strongest claim, if it is likelier true than not.
func (m *Model) Evidence(build *Signals, claims []Claim) (evidence float64, claim *Claim) {
	strongest := math.Inf(-1)
	for i := range claims {
		if odds := claims[i].Signals.Dot(&m.Weights); odds > strongest {
			strongest, claim = odds, &claims[i]
		}
	}
	if strongest <= 0 {
		claim = nil
	}
	// Neither part ever speaks for a page: many kits show only one of the two.
	return max(0, build.Dot(&m.Weights)-ordinaryBuild) + max(0, min(claimScale*strongest+claimShift, maxWeight)), claim
}

const (
	// askingShare is the part of honest pages that ask for a secret. Of 112
	// articles that were collected for another purpose, 9 do.
	askingShare = 0.1
	// unseenShare stands for the honest pages that look worse than all of the few
	// hundred seen. It keeps a page alone from reaching the default block level.
	unseenShare = 0.0002
	// suspectAddress is the share below which an address adds to what a page
	// alone can prove.
	suspectAddress = 0.01
)

// share returns the share of honest sites whose address and page, taken
// together, look at least this bad. addressShare is that of the address alone.
//
// Over honest sites an address's share is uniform, so the chance that one lifts
// a known honest page to a given total is exact, whichever name model is loaded.
func (m *Model) share(addressShare, evidence float64) float64 {
	product := addressShare * math.Exp(-evidence)
	asking := 0.0
	for _, honest := range m.Honest {
		asking += min(1, product*math.Exp(honest))
	}
	return (1-askingShare)*product + askingShare*asking/float64(len(m.Honest)) + unseenShare*min(1, addressShare/suspectAddress)
}

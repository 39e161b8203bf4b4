// Package train owns how a model is made: its tables, what the network is shown
// and how often, and its calibration.
package train

import (
	"errors"
	"math/rand/v2"
	"time"

	"phishguard/classifier/features"
	"phishguard/classifier/lookalike"
	"phishguard/classifier/modelfile"
	"phishguard/classifier/network"
	"phishguard/internal/domain"
	"phishguard/internal/lab/corpus"
	"phishguard/internal/lab/learn"
)

const (
	embeddingRows = 1 << 18
	dropout       = 0.42
	batchSize     = 1024
)

// Options are the settings of one training run. The same options and data give
// the same model, on one architecture.
type Options struct {
	Seed uint64
	// Examples is how many examples the network is shown.
	Examples int
	// Now dates the model.
	Now time.Time
	// Progress is told of each batch of examples.
	Progress func(examples int)
}

// Each goroutine draws from its own stream of random numbers.
func (o Options) streams() (samples, learner *rand.Rand) {
	return rand.New(rand.NewPCG(o.Seed, 1)), rand.New(rand.NewPCG(o.Seed, 2))
}

func (o Options) day() int64 { return o.Now.Truncate(24 * time.Hour).Unix() }

// ScratchExamples returns how many examples training on a set needs.
func ScratchExamples(set corpus.Set) int { return 9 * (len(set.Hosts) + len(set.URLs)) }

// FromScratch trains a model on one set and calibrates it on another.
func FromScratch(set, heldOut corpus.Set, popular map[domain.Name]int, options Options) (*modelfile.File, error) {
	if len(set.Hosts) == 0 {
		return nil, errors.New("the corpus has no names to train on")
	}
	file := &modelfile.File{Trained: options.day(), Glyphs: buildGlyphs(), Known: buildKnown(popular, set.Hosts)}
	file.Words, file.Vocabulary = buildLexicon(set, popular)
	sampleRandom, learnerRandom := options.streams()
	learner := learn.New(embeddingRows, learnerRandom)
	learner.Dropout = dropout
	mix := corpusMix(set, file, sampleRandom)
	fit(learner, file, func() sample { return mix.deal(sampleRandom)() }, options)
	return file, calibrate(file, heldOut)
}

// fit trains file's network. One goroutine prepares batches while this one
// learns from them, in order.
func fit(learner *learn.Learner, file *modelfile.File, next source, options Options) {
	const inFlight = 4
	ready, spare := make(chan []learn.Example, inFlight), make(chan []learn.Example, inFlight)
	for range inFlight {
		spare <- make([]learn.Example, batchSize)
	}
	go func() {
		defer close(ready)
		encoder := encoder{file: file, brands: lookalike.NewMatcher(file.Glyphs, file.Words, lookalike.Famous())}
		for left := options.Examples; left > 0; left -= batchSize {
			batch := (<-spare)[:min(left, batchSize)]
			for i := range batch {
				encoder.encode(&batch[i], next())
			}
			ready <- batch
		}
	}()
	firstPace, done := learner.Pace, 0
	for batch := range ready {
		learner.Pace = firstPace * (1 - float32(done)/float32(options.Examples))
		for i := range batch {
			learner.Learn(&batch[i])
		}
		done += len(batch)
		options.Progress(len(batch))
		spare <- batch
	}
	file.Network = learner.Quantize()
}

// encoder turns samples into features.
type encoder struct {
	file   *modelfile.File
	brands *lookalike.Matcher
	host   features.Host
	step   network.Bag
}

func (e *encoder) encode(example *learn.Example, s sample) {
	*example = learn.Example{Hashes: example.Hashes[:0], Ends: example.Ends[:0], Goal: s.goal, Weight: s.weight}
	add := func(bag *network.Bag) {
		example.Hashes = append(example.Hashes, bag.Hashes()...)
		example.Ends = append(example.Ends, len(example.Hashes))
		bag.Reset()
	}
	switch {
	case s.Addr.IsValid():
		e.host.Address()
	case features.IsShared(s.Name):
		e.host.Shared(s.Name)
	default:
		parts := features.Split(s.Name)
		e.host.Name(e.file.Words, parts, e.brands.Find(parts))
	}
	for slot := range e.host {
		add(&e.host[slot])
	}
	if s.Path == "" {
		return
	}
	for path := features.NewPath(s.Path, s.Query); path.Next(&e.step); {
		add(&e.step)
	}
}

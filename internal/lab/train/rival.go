package train

import (
	"phishguard/classifier/lookalike"
	"phishguard/classifier/modelfile"
	"phishguard/internal/lab/learn"
	"phishguard/internal/weburl"
)

// NewEncoder returns a function that fills an example with a URL's features,
// as training does. It serves one goroutine.
func NewEncoder(file *modelfile.File) func(*learn.Example, weburl.URL) {
	e := &encoder{file: file, brands: lookalike.NewMatcher(file.Glyphs, file.Words, lookalike.Famous())}
	return func(example *learn.Example, u weburl.URL) { e.encode(example, sample{URL: u}) }
}

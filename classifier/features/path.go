package features

import (
	"strings"

	"phishguard/classifier/network"
)

// How much of a URL is read. The rest can neither raise nor lower a score.
const (
	maxSegments   = 7
	maxParameters = 3
	maxStepText   = 40
	// MaxPathText is how long a path can be when all of it is read.
	MaxPathText = maxSegments * (maxStepText + 1)
)

// Path walks a URL: its root, its segments, and then its query's parameters. The URL is
// judged after each step and the worst result stands, so that nothing appended
// to it can lower its score.
type Path struct {
	path, query          string
	segments, parameters int
	previous             hash
}

// NewPath starts a walk over a canonical path and query.
func NewPath(path, query string) Path {
	return Path{path: strings.TrimPrefix(path, "/"), query: strings.TrimPrefix(query, "?")}
}

// Next adds the features of the next step, and returns false if there is none.
func (p *Path) Next(bag *network.Bag) bool {
	var step string
	switch {
	case p.previous == 0:
		p.add(bag, '/', "", 0)
	case p.path != "" && p.segments < maxSegments:
		step, p.path, _ = strings.Cut(p.path, "/")
		p.segments++
		p.add(bag, '/', step, p.segments)
	case p.query != "" && p.parameters < maxParameters:
		step, p.query, _ = strings.Cut(p.query, "&")
		p.parameters++
		// Feeds replace victims' addresses, each in its own way.
		if strings.Contains(step[:min(len(step), 2*maxStepText)], "@") {
			step = step[:strings.IndexByte(step, '=')+1]
		}
		p.add(bag, '?', step, p.parameters)
	default:
		return false
	}
	return true
}

func (p *Path) add(bag *network.Bag, mark byte, step string, position int) {
	// Digits mostly hold dates and serial numbers, which tell when and not what.
	var room [maxStepText + 2]byte
	text := append(room[:0], mark)
	for i := range min(len(step), maxStepText) {
		b := step[i]
		if 'A' <= b && b <= 'Z' {
			b += 'a' - 'A'
		} else if classOf(b) == digitClass && len(step) > 3 {
			b = digitClass
		}
		text = append(text, b)
	}
	text = append(text, '$')
	addGrams(bag, kindPathGram, text, 3, 4)

	whole, form, word := seed(kindStep), seed(kindStepForm), seed(kindPathWord)
	var lastClass byte
	for _, b := range text {
		class := classOf(b)
		if whole = whole.add(b); class != lastClass {
			form = form.add(class)
		}
		if class == letterClass {
			word = word.add(b)
		} else if lastClass == letterClass {
			bag.Add(uint32(word))
			word = seed(kindPathWord)
		}
		lastClass = class
	}
	bag.Add(uint32(whole))
	bag.Add(uint32(form))
	bag.Add(uint32(whole.number(position)))
	bag.Add(uint32(seed(kindStepPair).join(p.previous).join(whole)))
	bag.Add(uint32(seed(kindStepForm).add(mark).number(position).number(coarse(len(step)))))
	p.previous = whole | 1
}

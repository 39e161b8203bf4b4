package page

import (
	"bytes"
	"io"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"phishguard/internal/domain"
)

// scanner is the state of one pass. It keeps no stack of open elements, so
// nesting costs nothing.
type scanner struct {
	Facts
	byHost map[string]*references
	bySite map[domain.Name]*references

	tag attributes
	// reading is the element whose text comes next, where that matters.
	reading atom.Atom
	// anchor is where the open anchor leads, if that is a named site.
	anchor *references
	// form is the open one.
	form form
	// inDrawing is whether SVG or MathML is open.
	inDrawing bool
	phrase    phraseSigns
	// owed is how many more pieces of text belong to each place.
	owed    [placeCount]int
	entries [placeCount]int
	// unpacked counts the bytes of markup that were taken out of scripts.
	unpacked int
	lowered  []byte
}

func newScanner() *scanner {
	return &scanner{byHost: map[string]*references{}, bySite: map[domain.Name]*references{}}
}

// scan reads UTF-8 to its end. depth is how many scripts the markup was inside.
func (s *scanner) scan(text io.Reader, depth int) {
	tokens := html.NewTokenizer(text)
	tokens.SetMaxBuf(MaxBytes)
	for {
		switch kind := tokens.Next(); kind {
		case html.ErrorToken:
			return
		case html.StartTagToken, html.SelfClosingTagToken:
			s.startTag(tokens, kind == html.SelfClosingTagToken)
		case html.EndTagToken:
			name, _ := tokens.TagName()
			s.endTag(name)
		case html.TextToken:
			s.textToken(tokens, depth)
		case html.CommentToken:
			s.comment(tokens.Raw())
		}
	}
}

func (s *scanner) startTag(tokens *html.Tokenizer, closesItself bool) {
	name, _ := tokens.TagName()
	element := atom.Lookup(name)
	s.reading = 0
	if s.inDrawing {
		tokens.NextIsNotRawText() // there, <title/> is closed and hides nothing
	}
	var handle func(*scanner)
	switch element {
	case atom.Svg, atom.Math:
		s.inDrawing = s.inDrawing || !closesItself
	case atom.A, atom.Area:
		handle = (*scanner).link
	case atom.Img:
		handle = (*scanner).image
	case atom.Script:
		s.reading, handle = element, (*scanner).resource
	case atom.Embed, atom.Video, atom.Audio, atom.Source:
		handle = (*scanner).resource
	case atom.Link:
		handle = (*scanner).linkElement
	case atom.Meta:
		handle = (*scanner).meta
	case atom.Base:
		handle = (*scanner).base
	case atom.Form:
		handle = (*scanner).openForm
	case atom.Label:
		s.phrase.inLabel, s.phrase.labelled = true, false
	case atom.Input:
		handle = (*scanner).input
	case atom.Textarea:
		s.reading, handle = element, (*scanner).textArea
	case atom.Iframe, atom.Frame:
		handle = (*scanner).frame
	case atom.Body, atom.Html:
		handle = (*scanner).body
	case atom.Title, atom.Style, atom.Noscript:
		s.reading = element
	case atom.H1, atom.H2:
		s.expect(inHeading, 1)
	}
	if handle != nil {
		s.tag.read(tokens)
		handle(s)
	}
}

func (s *scanner) endTag(name []byte) {
	s.reading = 0
	switch string(name) {
	case "a":
		s.anchor, s.owed[inLogo] = nil, 0
	case "form":
		s.form = form{}
	case "label":
		s.phrase.inLabel = false
	case "svg", "math":
		s.inDrawing = false
	case "h1", "h2":
		s.owed[inHeading] = 0
	}
}

func (s *scanner) textToken(tokens *html.Tokenizer, depth int) {
	switch s.reading {
	case atom.Script:
		s.script(tokens.Raw(), depth)
	case atom.Title:
		s.title(tokens.Text())
	case 0:
		if len(bytes.TrimSpace(tokens.Raw())) > 0 {
			s.text(bytes.TrimSpace(tokens.Text()))
		}
	}
}

// comment looks for the note that browsers and site copiers leave in a copy.
func (s *scanner) comment(raw []byte) {
	const noteLength = 200
	raw = raw[:min(len(raw), noteLength)]
	if _, address, found := bytes.Cut(raw, []byte("saved from url=(")); found {
		_, address, _ = bytes.Cut(address, []byte(")"))
		s.canonical(address)
	} else if _, address, found := bytes.Cut(raw, []byte("Mirrored from ")); found {
		s.siteAt(address).give(isCanonical)
	}
}

// attributes holds those of the present tag that matter. They are the
// tokenizer's bytes, and last until its next token.
type attributes struct {
	href, src, action, rel, kind, name, id, class, content, label, style []byte
	placeholder, autocomplete, contextMenu                               []byte
	tiny                                                                 bool
}

func (a *attributes) read(tokens *html.Tokenizer) {
	*a = attributes{}
	for more := true; more; {
		var key, value []byte
		key, value, more = tokens.TagAttr()
		switch string(key) {
		case "width", "height":
			a.tiny = a.tiny || string(value) == "0"
		case "hidden":
			a.tiny = true
		default:
			// Browsers keep the first of two equal attributes.
			if field := a.field(key); field != nil && *field == nil {
				if *field = value; value == nil {
					*field = []byte{} // empty, but there
				}
			}
		}
	}
}

func (a *attributes) field(key []byte) *[]byte {
	switch string(key) {
	case "href":
		return &a.href
	case "src":
		return &a.src
	case "action":
		return &a.action
	case "rel":
		return &a.rel
	case "type":
		return &a.kind
	case "name", "property", "http-equiv":
		return &a.name
	case "id":
		return &a.id
	case "class":
		return &a.class
	case "content":
		return &a.content
	case "alt", "title", "aria-label":
		return &a.label
	case "style":
		return &a.style
	case "placeholder":
		return &a.placeholder
	case "autocomplete":
		return &a.autocomplete
	case "oncontextmenu":
		return &a.contextMenu
	}
	return nil
}

// longestLowered bounds each text that is searched. Words that matter come early.
const longestLowered = 1024

// lower returns the texts in lower case with a space after each. The result
// lasts until the next call.
func (s *scanner) lower(texts ...[]byte) []byte {
	joined := s.lowered[:0]
	for _, text := range texts {
		joined = append(append(joined, text[:min(len(text), longestLowered)]...), ' ')
	}
	for i, b := range joined {
		if b-'A' < 26 {
			joined[i] = b | ' '
		}
	}
	s.lowered = joined
	return joined
}

func containsAny(text []byte, needles ...string) bool {
	for _, needle := range needles {
		if bytes.Contains(text, []byte(needle)) {
			return true
		}
	}
	return false
}

func hasPrefixFold(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && bytes.EqualFold(text[:len(prefix)], []byte(prefix))
}

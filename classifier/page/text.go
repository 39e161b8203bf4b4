package page

import (
	"bytes"
	"strings"
)

// maxEntry bounds one entry of a place, such as one copyright line.
const maxEntry = 200

// maxEntries bounds each place's entries. Later titles belong to drawings, and
// later logos to partners.
var maxEntries = [placeCount]int{inTitle: 1, inSiteName: 4, inCopyright: 6, inLogo: 2, inHeading: 6, inPoweredBy: 3}

// expect opens an entry, to which the next pieces of text are added. It reports
// whether there was room for one.
func (s *scanner) expect(where place, pieces int) bool {
	if s.entries[where] >= maxEntries[where] {
		return false
	}
	s.entries[where]++
	s.owed[where] = pieces
	if s.texts[where] != "" {
		s.texts[where] += "\n"
	}
	return true
}

func (s *scanner) write(where place, text []byte) {
	if len(text) > 0 && len(s.texts[where]) < maxEntry*maxEntries[where] {
		s.texts[where] += strings.Join(strings.Fields(string(text[:min(len(text), maxEntry)])), " ") + " | "
	}
}

func (s *scanner) enter(where place, text []byte) {
	if s.expect(where, 0) {
		s.write(where, text)
	}
}

func (s *scanner) title(text []byte) {
	if text = bytes.TrimSpace(text); len(text) > 0 && s.entries[inTitle] == 0 {
		s.enter(inTitle, text)
		s.findHosts(text, isInTitle)
		if lowered := s.lower(text); containsAny(lowered, "wallet") || namesPhrase(lowered) {
			s.speaksOfWallets()
		}
	}
}

// text reads a piece of what the page shows.
func (s *scanner) text(text []byte) {
	for where, owed := range s.owed {
		if owed > 0 {
			s.owed[where]--
			s.write(place(where), text)
		}
	}
	s.findHosts(text, isWrittenOut)
	lowered := s.lower(text)
	if at := copyrightAt(lowered); at >= 0 {
		s.startLine(inCopyright, text, at)
	}
	if len(text) < len("powered by") {
		return
	}
	if at := bytes.Index(lowered, []byte("powered by")); at >= 0 {
		s.startLine(inPoweredBy, text[at:], 0)
	}
	s.noteWallets(lowered)
}

func copyrightAt(lowered []byte) int {
	if at := bytes.Index(lowered, []byte("©")); at >= 0 {
		return at
	}
	for _, sign := range []string{"copyright ", "(c) ", "rights reserved"} {
		if at := bytes.Index(lowered, []byte(sign)); at >= 0 {
			return at
		}
	}
	return -1
}

// startLine enters the text around a sign. A line that ends soon after its sign
// has its name in the next piece, which is usually a link.
func (s *scanner) startLine(where place, text []byte, sign int) {
	const before, shortest = 60, len("copyright © 2000 - 2000 by")
	pieces := 0
	if len(text)-sign <= shortest {
		pieces = 2
	}
	if s.expect(where, pieces) {
		s.write(where, text[max(sign-before, 0):])
	}
}

// findHosts gives a role to each site that text spells out.
func (s *scanner) findHosts(text []byte, role roles) {
	for from := 0; ; {
		dot := bytes.IndexByte(text[from:], '.')
		if dot < 0 {
			return
		}
		start := from + dot
		end := start + hostLength(text[start:])
		for start > from && isHostByte(text[start-1]) {
			start--
		}
		if host := bytes.Trim(text[start:end], ".-"); looksLikeHost(host) {
			named := s.siteOf(host)
			named.give(role)
			if named != nil && s.anchor != nil && named != s.anchor && isAddress(text, host) {
				s.traits |= mislabelsLink
			}
		}
		from = end
	}
}

// looksLikeHost tells "example.com" from "e.g" and "index.html".
func looksLikeHost(word []byte) bool {
	dot := bytes.LastIndexByte(word, '.')
	if dot < 2 {
		return false
	}
	switch ending := word[dot+1:]; string(ending) {
	case "com", "net", "org", "info", "gov", "edu", "biz", "bank", "example", "COM", "Com":
		return true
	case "js":
		return false
	default:
		return len(ending) == 2 && ending[0]-'a' < 26 && ending[1]-'a' < 26
	}
}

// isAddress reports whether text is shown as the address of host.
func isAddress(text, host []byte) bool {
	return len(text) == len(host) || hasPrefixFold(text, "http") || hasPrefixFold(text, "www.")
}

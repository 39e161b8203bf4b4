package logbook

import (
	"bytes"
	"context"
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"time"

	"phishguard/internal/events"
)

// blockBytes is how much a search reads at a time.
const blockBytes = 64 << 10

// Query picks entries. A field that is zero picks all.
type Query struct {
	// Words must each occur in the host, URL, client, MAC, device, policy or
	// reason, in any ASCII letter case.
	Words  []string
	Action string
	// Threat is nil for both threats and the rest.
	Threat *bool
	// Client is a whole address, MAC or device name.
	Client string
	Since  time.Time
	// After and Before are IDs, which are themselves left out.
	After, Before int64
}

// Search yields the entries that match, the latest first, until ctx ends.
func (b *Book) Search(ctx context.Context, query Query) iter.Seq[events.Entry] {
	return func(yield func(events.Entry) bool) {
		cursors := b.cursors(newMatcher(query))
		for {
			cursors = slices.DeleteFunc(cursors, func(c *cursor) bool { return !c.fill(ctx) })
			if len(cursors) == 0 {
				return
			}
			latest := cursors[0]
			for _, c := range cursors[1:] {
				if c.top().id > latest.top().id {
					latest = c
				}
			}
			if !yield(latest.pop()) {
				return
			}
		}
	}
}

func (b *Book) cursors(m *matcher) (cursors []*cursor) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for class, s := range b.series {
		if s.lastID > m.After && (class == urgent || m.Threat == nil || !*m.Threat) {
			cursors = append(cursors, &cursor{matcher: m, pending: s.pending, segments: slices.Clone(s.segments)})
		}
	}
	return cursors
}

// matcher is a query in the form in which lines are compared with it.
type matcher struct {
	Query
	words  [][]byte
	client []byte
	// needles are in every line that matches, and rule out most others at the speed of memory.
	needles     [][]byte
	sinceMillis int64
	folded      []byte // the block in hand, in lower case
}

func newMatcher(query Query) *matcher {
	m := &matcher{Query: query, client: fold(nil, []byte(query.Client)), sinceMillis: query.Since.UnixMilli()}
	if m.Before == 0 {
		m.Before = math.MaxInt64
	}
	for _, word := range query.Words {
		m.words = append(m.words, fold(nil, []byte(word)))
	}
	m.needles = slices.Clone(m.words)
	for _, cell := range []string{string(m.client), query.Action} {
		if cell != "" {
			m.needles = append(m.needles, []byte(cell+"\t"))
		}
	}
	return m
}

// fold writes text into buffer with its ASCII letters in lower case, eight bytes at a time.
func fold(buffer, text []byte) []byte {
	const ones = 0x0101010101010101
	buffer = append(append(buffer[:0], text...), make([]byte, 7)...)
	for rest := buffer; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		low := word & (0x7f * ones)
		isUpper := (low + (0x80-'A')*ones) &^ (low + (0x80-'Z'-1)*ones) &^ word & (0x80 * ones)
		binary.LittleEndian.PutUint64(rest, word|isUpper>>2)
	}
	return buffer[:len(text)]
}

func containsAll(text []byte, needles [][]byte) bool {
	for _, needle := range needles {
		if !bytes.Contains(text, needle) {
			return false
		}
	}
	return true
}

// accepts takes a line in lower case, and returns its ID.
func (m *matcher) accepts(line []byte) (id int64, accepted bool) {
	var c cells
	if !containsAll(line, m.needles) || !c.split(line) {
		return 0, false
	}
	id = c.number(columnID)
	text := line[cap(line)-cap(c[columnPolicy]):]
	return id, id > m.After && id < m.Before && c.number(columnTime) >= m.sinceMillis &&
		(m.Action == "" || m.Action == string(c[columnAction])) && (m.Threat == nil || *m.Threat == c.isThreat()) &&
		(len(m.client) == 0 || bytes.Equal(m.client, c[columnClient]) || bytes.Equal(m.client, c[columnMAC]) || bytes.Equal(m.client, c[columnDevice])) &&
		containsAll(text, m.words)
}

// cursor walks one class backwards, a block at a time.
type cursor struct {
	*matcher
	pending  []byte
	segments []segment // what is left of them: the last one shrinks as it is read
	block    []byte
	found    []match // in the block in hand, oldest first
}

type match struct {
	id   int64
	line []byte
}

func (c *cursor) top() match { return c.found[len(c.found)-1] }

func (c *cursor) pop() events.Entry {
	var line cells
	line.split(c.top().line)
	c.found = c.found[:len(c.found)-1]
	return line.entry()
}

// fill reports whether there is another match.
func (c *cursor) fill(ctx context.Context) bool {
	for len(c.found) == 0 {
		if ctx.Err() != nil || len(c.pending) == 0 && len(c.segments) == 0 {
			return false
		}
		c.scan(c.previousLines())
	}
	return true
}

func (c *cursor) previousLines() (lines []byte) {
	if len(c.pending) > 0 {
		lines, c.pending = c.pending, nil
		return lines
	}
	last := &c.segments[len(c.segments)-1]
	if c.block == nil {
		c.block = make([]byte, blockBytes)
	}
	if last.firstID < c.Before {
		lines = last.readBefore(last.size, c.block)
	}
	if len(lines) == 0 || int64(len(lines)) == last.size {
		c.segments = c.segments[:len(c.segments)-1]
		return lines
	}
	// The first line is cut, and is left for the next block, unless damage makes it the only one.
	if start := bytes.IndexByte(lines, '\n') + 1; start < len(lines) {
		lines = lines[start:]
	}
	last.size -= int64(len(lines))
	return lines
}

func (c *cursor) scan(lines []byte) {
	var first cells
	if first.split(lines) && (first.number(columnID) <= c.After || first.number(columnID)/1000 < c.sinceMillis) {
		c.segments = nil // all that is older is ruled out too
	}
	c.folded = fold(c.folded, lines)
	if !containsAll(c.folded, c.needles) {
		return
	}
	for start := 0; ; {
		length := bytes.IndexByte(c.folded[start:], '\n')
		if length < 0 {
			return
		}
		if id, accepted := c.accepts(c.folded[start : start+length]); accepted {
			c.found = append(c.found, match{id, lines[start : start+length]})
		}
		start += length + 1
	}
}

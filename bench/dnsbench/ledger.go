package dnsbench

import (
	"encoding/binary"
	"time"
)

// tally is the outcome of a run.
type tally struct {
	counts  [verdicts]int
	elapsed time.Duration
	// waits holds each reply's delay, in a paced run.
	waits []time.Duration
}

func (t *tally) add(other tally) {
	for v, count := range other.counts {
		t.counts[v] += count
	}
}

// ledger gives queries their ids and matches replies to them.
type ledger struct {
	tally
	next    source
	entries []entry
	cursor  int
	open    int
}

type entry struct {
	query
	sent time.Time
	open bool
}

// newLedger has room for size queries, a power of two, to be open at once.
func newLedger(next source, size int) *ledger {
	return &ledger{next: next, entries: make([]entry, size)}
}

// issue returns the next query's packet.
func (l *ledger) issue(now time.Time) []byte {
	l.cursor++
	for l.open < len(l.entries) && l.entries[l.cursor%len(l.entries)].open {
		l.cursor++
	}
	e := &l.entries[l.cursor%len(l.entries)]
	if e.open {
		l.counts[lost]++
	} else {
		l.open++
	}
	*e = entry{l.next(e.packet), now, true}
	binary.BigEndian.PutUint16(e.packet, uint16(l.cursor))
	return e.packet
}

// settle judges a reply, and returns when its query was sent.
func (l *ledger) settle(reply []byte) (sent time.Time, found bool) {
	if len(reply) < headerSize {
		l.counts[wrong]++
		return sent, false
	}
	e := &l.entries[int(binary.BigEndian.Uint16(reply))%len(l.entries)]
	if !e.open || string(e.packet[:2]) != string(reply[:2]) {
		return sent, false // it was given up on
	}
	e.open, l.open = false, l.open-1
	l.counts[e.judge(reply)]++
	return e.sent, true
}

// giveUp counts every open query as lost.
func (l *ledger) giveUp() {
	for i := range l.entries {
		l.entries[i].open = false
	}
	l.counts[lost], l.open = l.counts[lost]+l.open, 0
}

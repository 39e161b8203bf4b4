package logbook

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"phishguard/internal/events"
)

// An entry is stored as one line of columns between tabs, which takes half the
// room of JSON and can be searched without being parsed. Those from
// columnPolicy on are the text that a search looks at.
const (
	columnID = iota
	columnTime
	columnAction
	columnThreat
	columnSource
	columnMode
	columnScore
	columnKind
	columnPolicy
	columnClient
	columnMAC
	columnDevice
	columnHost
	columnURL
	columnReason
	columnCount
)

// maxCellBytes keeps every line well within one block of a search.
const maxCellBytes = 3000

func appendLine(line []byte, e *events.Entry) []byte {
	line = append(strconv.AppendInt(line, e.ID, 10), '\t')
	line = strconv.AppendInt(line, e.Time.UnixMilli(), 10)
	for _, cell := range [...]string{
		e.Action, strconv.FormatBool(e.Threat)[:1], e.Source, e.Mode, strconv.FormatFloat(e.Score, 'g', -1, 64), e.Kind,
		e.Policy, e.Client, e.MAC, e.Device, e.Host, e.URL, e.Reason,
	} {
		line = append(append(line, '\t'), strings.Map(withoutControls, cell[:min(len(cell), maxCellBytes)])...)
	}
	return append(line, '\n')
}

func withoutControls(r rune) rune { return max(r, ' ') }

// cells is a line cut at its tabs.
type cells [columnCount][]byte

// split reports whether line is whole.
func (c *cells) split(line []byte) (whole bool) {
	for i := range columnCount - 1 {
		if c[i], line, whole = bytes.Cut(line, []byte{'\t'}); !whole {
			return false
		}
	}
	c[columnCount-1] = line
	return c.number(columnID) > 0
}

// number returns 0 for a damaged cell.
func (c *cells) number(column int) (number int64) {
	for _, digit := range c[column] {
		if digit -= '0'; digit > 9 {
			return 0
		}
		number = 10*number + int64(digit)
	}
	return number
}

func (c *cells) isThreat() bool { return string(c[columnThreat]) == "t" }

func (c *cells) entry() events.Entry {
	text := func(column int) string { return string(c[column]) }
	score, _ := strconv.ParseFloat(text(columnScore), 64)
	return events.Entry{
		ID: c.number(columnID), Time: time.UnixMilli(c.number(columnTime)), Action: text(columnAction), Threat: c.isThreat(),
		Source: text(columnSource), Mode: text(columnMode), Score: score, Kind: text(columnKind), Policy: text(columnPolicy),
		Client: text(columnClient), MAC: text(columnMAC), Device: text(columnDevice),
		Host: text(columnHost), URL: text(columnURL), Reason: text(columnReason),
	}
}

package format

import (
	"bufio"
	"encoding/csv"
	"slices"
	"strings"

	"phishguard/internal/domain"
)

const (
	// maxFieldLines bounds what a stray quote can swallow.
	maxFieldLines = 20
	// maxTitleLines bounds the search for a header.
	maxTitleLines = 100
)

// columnTitles are the headers under which entries stand, the narrowest kind first.
var columnTitles = []string{
	"url", "urls", "indicator", "ioc", "ioc value", "domain", "domains", "domain name", "fqdn",
	"hostname", "host", "site", "website", "ip", "ip address", "cidr", "address",
}

// table is what a CSV file carries from line to line. Rows are read a line at a
// time, so that a damaged one costs only itself.
type table struct {
	separator  rune // 0 until a header has been seen
	column     int
	linesTried int // as a header
	// openLines counts down the lines that a quoted field may still run for.
	openLines int
	buffer    *bufio.Reader
}

func (t *table) fields(text string, separator rune) []string {
	if t.buffer == nil {
		t.buffer = bufio.NewReader(nil)
	}
	t.buffer.Reset(strings.NewReader(text))
	reader := csv.NewReader(t.buffer)
	reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = separator, true, separator != '\t'
	fields, _ := reader.Read() // lazy quotes leave no error but that of an empty row
	for i, field := range fields {
		fields[i] = strings.TrimSpace(field)
	}
	return fields
}

// continuesField reports whether text is the rest of a quoted field, such as a
// note of several lines.
func (t *table) continuesField(text string) bool {
	if t.openLines == 0 {
		return false
	}
	if t.openLines--; strings.Count(text, `"`)%2 == 1 {
		t.openLines = 0
	}
	return true
}

// tableHeader takes up a header row, and reports whether text is one.
func (p *parser) tableHeader(text string) bool {
	if p.started || p.table.linesTried >= maxTitleLines {
		return false
	}
	p.table.linesTried++
	for _, separator := range ",;\t|" {
		titles := p.table.fields(strings.ToLower(strings.ReplaceAll(text, "_", " ")), separator)
		if slices.ContainsFunc(titles, isEntry) {
			continue
		}
		for _, title := range columnTitles {
			if column := slices.Index(titles, title); column >= 0 && len(titles) > 1 {
				p.table.separator, p.table.column = separator, column
				return true
			}
		}
	}
	// Alone on a line, a title such as "site" is a top-level domain.
	title := strings.ToLower(strings.Trim(text, `"`))
	return slices.Contains(columnTitles, title) && !domain.Name(title).IsRegistrySuffix()
}

func isEntry(field string) bool {
	return isHost(field) || isURL(field) || strings.Contains(field, "://") && !strings.Contains(field, " ")
}

// tableRow reads a row below a header.
func (p *parser) tableRow(text string) {
	t := &p.table
	fields := t.fields(text, t.separator)
	if quote := strings.LastIndex(text, string(t.separator)+`"`); quote >= 0 && strings.Count(text[quote:], `"`)%2 == 1 &&
		strings.Count(text, `"`)%2 == 1 {
		t.openLines = maxFieldLines
	}
	switch {
	case strings.Join(fields, "") == "":
	case t.column < len(fields) && fields[t.column] != "":
		p.entry(fields[t.column])
	default:
		p.sink.Skip(Malformed)
	}
}

// bareRow reads a row that has no header above it. A row of nothing but hosts
// lists them all. In any other, the first entry counts, and the rest describes it.
func (p *parser) bareRow(text string) {
	separator := ','
	if i := strings.IndexAny(text, ",;\t"); i >= 0 {
		separator = rune(text[i])
	}
	fields := slices.DeleteFunc(p.table.fields(text, separator), func(field string) bool { return field == "" })
	if all(slices.Values(fields), isHost) {
		for _, field := range fields {
			p.entry(field)
		}
	} else if i := slices.IndexFunc(fields, isEntry); i >= 0 {
		p.entry(fields[i])
	} else {
		p.sink.Skip(Malformed)
	}
}

package table

import (
	"strconv"
	"strings"
)

func isARFF(text string) bool {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '%' {
			return strings.HasPrefix(strings.ToLower(line), "@relation")
		}
	}
	return false
}

func (t *Table) readARFF(text string) {
	var omitted []string // each column's value where a sparse row leaves it out
	number, inData := 0, false
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(line)
		switch {
		case line == "" || line[0] == '%':
		case !inData:
			keyword, rest := arffWord(line, " \t")
			inData = strings.EqualFold(keyword, "@data")
			if strings.EqualFold(keyword, "@attribute") {
				name, kind := arffWord(rest, " \t")
				first := "0"
				if values, nominal := strings.CutPrefix(kind, "{"); nominal {
					first, _ = arffWord(values, ",}")
				}
				t.Header, omitted = append(t.Header, name), append(omitted, first)
			}
		case line[0] == '{':
			t.Rows = append(t.Rows, Record{number, sparseCells(line, omitted)})
		default:
			if cells := trimmed(arffCells(line)); len(cells) > 0 {
				t.Rows = append(t.Rows, Record{number, cells})
			}
		}
	}
}

func arffCells(line string) (cells []string) {
	for line != "" {
		var cell string
		cell, line = arffWord(line, ",\t")
		cells = append(cells, cell)
	}
	return cells
}

// sparseCells reads "{1 yes, 4 2.5}". A bad index makes a row too long, which Read reports.
func sparseCells(line string, omitted []string) []string {
	cells := append([]string(nil), omitted...)
	for line = strings.TrimSpace(strings.Trim(line, "{}")); line != ""; {
		var index, value string
		index, line = arffWord(line, " \t")
		value, line = arffWord(line, ",")
		at, err := strconv.Atoi(index)
		if err != nil || at < 0 || at >= len(cells) {
			return append(cells, value)
		}
		cells[at] = value
	}
	return cells
}

// arffWord cuts text at the first of the ends that is outside quotes.
func arffWord(text, ends string) (word, rest string) {
	text = strings.TrimLeft(text, " ")
	var quoted []byte
	if text != "" && (text[0] == '\'' || text[0] == '"') {
		at := 1
		for ; at < len(text) && text[at] != text[0]; at++ {
			if text[at] == '\\' && at+1 < len(text) {
				at++
			}
			quoted = append(quoted, text[at])
		}
		text = text[min(at+1, len(text)):]
	}
	if end := strings.IndexAny(text, ends); end >= 0 {
		text, rest = text[:end], strings.TrimSpace(text[end+1:])
	}
	return string(quoted) + strings.TrimSpace(text), rest
}

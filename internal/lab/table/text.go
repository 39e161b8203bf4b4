package table

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSize is the most text that is read: millions of rows.
const maxSize = 512 << 20

// Text returns the text of a file, gzipped or not, with plain line ends.
func Text(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("cannot read the data: %w", err)
	}
	defer file.Close()
	buffered := bufio.NewReader(file)
	var source io.Reader = buffered
	if start, _ := buffered.Peek(2); bytes.Equal(start, []byte{0x1f, 0x8b}) {
		if source, err = gzip.NewReader(buffered); err != nil {
			return "", fmt.Errorf("cannot read %s: %w", path, err)
		}
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxSize+1))
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot read %s: %w", path, err)
	case len(data) > maxSize:
		return "", fmt.Errorf("%s is larger than %d MiB; split it", path, maxSize>>20)
	case bytes.IndexByte(data[:min(len(data), 1024)], 0) >= 0:
		return "", fmt.Errorf("%s is a workbook, or UTF-16 without a byte-order mark, or no text at all; save it as CSV in UTF-8", path)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

// Record is the cells of one row, and the line on which it starts.
type Record struct {
	Line  int
	Cells []string
}

// Records yields each row of separated values that is not empty. Its cells are
// trimmed, and empty ones at its end are dropped. comment, if not 0, starts a
// line that is skipped.
func Records(text string, separator, comment rune) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.Comment, reader.FieldsPerRecord, reader.LazyQuotes = separator, comment, -1, true
		reader.TrimLeadingSpace = separator != '\t'
		for {
			// With these settings, text in memory can fail in no other way.
			cells, err := reader.Read()
			if errors.Is(err, io.EOF) {
				return
			}
			line, _ := reader.FieldPos(0)
			if cells = trimmed(cells); len(cells) > 0 && !yield(Record{line, cells}) {
				return
			}
		}
	}
}

func trimmed(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

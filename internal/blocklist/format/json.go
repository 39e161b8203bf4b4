package format

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// maxRecordBytes bounds one element of a JSON list, which is held whole.
const maxRecordBytes = 1 << 20

var (
	errRecordTooLarge = fmt.Errorf("a record is larger than %d MiB", maxRecordBytes>>20)
	errNotArray       = errors.New("it is a JSON object, perhaps an error message, and not an array of entries")
)

// record is an element of a JSON list: a string, or an object as PhishTank writes it.
type record struct{ entry string }

func (r *record) UnmarshalJSON(data []byte) error {
	var object struct{ URL, Domain string }
	// An element of another shape leaves the entry empty, and is skipped.
	if json.Unmarshal(data, &object) == nil {
		r.entry = cmp.Or(object.URL, object.Domain)
	} else if json.Unmarshal(data, &r.entry) != nil {
		r.entry = ""
	}
	return nil
}

func (p *parser) readJSON(r io.Reader) error {
	bounded := &boundedReader{r: r, left: maxRecordBytes, tooLarge: errRecordTooLarge}
	decoder := json.NewDecoder(bounded)
	if opening, _ := decoder.Token(); opening != json.Delim('[') {
		return errNotArray
	}
	for decoder.More() && p.err == nil {
		bounded.left = maxRecordBytes
		var next record
		if err := decoder.Decode(&next); err != nil {
			return fmt.Errorf("its JSON is damaged or cut off: %w", err)
		}
		p.entry(strings.TrimSpace(next.entry))
	}
	if p.err != nil {
		return p.err
	}
	if _, err := decoder.Token(); err != nil {
		return fmt.Errorf("its JSON is cut off: %w", err)
	}
	// Reading to the end is what checks a gzip checksum and a download's length.
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("its JSON is damaged: %w", cmp.Or(err, errors.New("more follows the array")))
	}
	return nil
}

package corpus

import (
	"bufio"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"phishguard/internal/weburl"
)

// maxPagesSize is the most text that is read from one file of pages.
const maxPagesSize int64 = 2 << 30

// Page is one labelled page.
type Page struct {
	// URL is nil for a phishing page whose address is not known.
	URL    *weburl.URL
	Phish  bool
	HTML   string
	Source string
}

// pageRow is a page as it is written.
type pageRow struct {
	URL, HTML, Source string
	Label             any // JSON may have 1 or true
}

// OpenText opens a file of text, which is gzipped if its name ends in .gz, for use.
func OpenText(path string, use func(*bufio.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var data io.Reader = file
	if strings.HasSuffix(strings.ToLower(path), ".gz") {
		if data, err = gzip.NewReader(file); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	limited := &io.LimitedReader{R: transform.NewReader(data, unicode.BOMOverride(unicode.UTF8.NewDecoder())), N: maxPagesSize}
	if err = use(bufio.NewReader(limited)); limited.N == 0 {
		return fmt.Errorf("%s holds more than %d GiB; split it", path, maxPagesSize>>30)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// ReadPages calls use for each row of a file of url, label and html, which is
// JSON lines or a table with a header.
func ReadPages(path string, use func(Page)) error {
	count := 0
	take := func(row pageRow) error {
		count++
		page, err := row.parse()
		if err != nil {
			return fmt.Errorf("row %d: %w", count, err)
		}
		use(page)
		return nil
	}
	return OpenText(path, func(text *bufio.Reader) error {
		for range maxPreamble {
			line, _ := text.ReadString('\n')
			// Where lines end in a lone CR, this one is the whole file.
			whole := io.MultiReader(strings.NewReader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(line)), text)
			if strings.HasPrefix(strings.TrimSpace(line), "{") {
				return readJSONPages(whole, take)
			}
			if heading := strings.ToLower(line); strings.Contains(heading, "html") && strings.Contains(heading, "label") {
				if at := strings.IndexAny(line, ",;\t|"); at >= 0 {
					return readTablePages(whole, rune(line[at]), take)
				}
			}
		}
		return errors.New("it needs a header line such as url,label,html, or one JSON object with those keys on each line")
	})
}

func readJSONPages(text io.Reader, take func(pageRow) error) error {
	for rows := json.NewDecoder(text); ; {
		var row pageRow
		if err := rows.Decode(&row); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("after byte %d: %w", rows.InputOffset(), err)
		}
		if err := take(row); err != nil {
			return err
		}
	}
}

func readTablePages(text io.Reader, separator rune, take func(pageRow) error) error {
	records := csv.NewReader(text)
	records.Comma, records.FieldsPerRecord, records.LazyQuotes, records.TrimLeadingSpace = separator, -1, true, separator != '\t'
	header, err := records.Read()
	if err != nil {
		return err
	}
	for i := range header {
		header[i] = strings.ToLower(strings.TrimSpace(header[i]))
	}
	if !slices.Contains(header, "url") || !slices.Contains(header, "label") || !slices.Contains(header, "html") {
		return errors.New("its header needs the columns url, label and html")
	}
	for {
		fields, err := records.Read()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case strings.TrimSpace(strings.Join(fields, "")) == "":
			continue
		case len(fields) > len(header) && strings.Join(fields[len(header):], "") != "":
			line, _ := records.FieldPos(0)
			return fmt.Errorf("line %d has more columns than the header; put the HTML in double quotes", line)
		}
		cell := func(name string) string {
			if at := slices.Index(header, name); at >= 0 && at < len(fields) {
				return fields[at]
			}
			return ""
		}
		if err := take(pageRow{cell("url"), cell("html"), cell("source"), cell("label")}); err != nil {
			return err
		}
	}
}

func (r pageRow) parse() (Page, error) {
	label := strings.TrimSpace(fmt.Sprint(r.Label))
	page := Page{Phish: among(phishLabels)(label), HTML: r.HTML, Source: strings.TrimSpace(r.Source)}
	switch {
	case !isLabel(label):
		return page, fmt.Errorf("the label %.40q is not understood; write phish or benign", label)
	case page.Phish && strings.TrimSpace(r.URL) == "":
		return page, nil
	}
	url, err := weburl.Parse(r.URL)
	if err != nil {
		return page, fmt.Errorf("%.80q: %w", r.URL, err)
	}
	page.URL = &url
	return page, nil
}

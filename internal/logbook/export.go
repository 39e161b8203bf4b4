package logbook

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"iter"
	"strconv"
	"strings"
	"time"

	"phishguard/internal/events"
)

// WriteJSONLines writes one JSON object for each entry.
func WriteJSONLines(w io.Writer, entries iter.Seq[events.Entry]) error {
	encoder := json.NewEncoder(w)
	for entry := range entries {
		if err := encoder.Encode(entry); err != nil {
			return err
		}
	}
	return nil
}

// WriteCSV writes entries so that a spreadsheet runs nothing in them.
func WriteCSV(w io.Writer, entries iter.Seq[events.Entry]) error {
	// Without the mark, Excel takes UTF-8 for the local code page.
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return err
	}
	table := csv.NewWriter(w)
	table.UseCRLF = true
	_ = table.Write([]string{ // the error stays for the next write
		"time", "action", "source", "client", "mac", "device", "host", "url", "policy", "mode", "threat", "score", "kind", "reason",
	})
	for e := range entries {
		row := []string{
			e.Time.UTC().Format(time.RFC3339), e.Action, e.Source, e.Client, e.MAC, e.Device, e.Host, e.URL, e.Policy, e.Mode,
			strconv.FormatBool(e.Threat), strconv.FormatFloat(e.Score, 'f', -1, 64), e.Kind, e.Reason,
		}
		for i := range row {
			row[i] = asText(row[i])
		}
		if err := table.Write(row); err != nil {
			return err
		}
	}
	table.Flush()
	return table.Error()
}

// asText puts an apostrophe before whatever would start a formula. That
// includes text after a semicolon, where many locales' spreadsheets cut a row.
func asText(cell string) string {
	parts := strings.Split(cell, ";")
	for i, part := range parts {
		if strings.IndexAny(strings.TrimLeft(part, ` "`), "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

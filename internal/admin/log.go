package admin

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"phishguard/internal/check"
	"phishguard/internal/config"
	"phishguard/internal/events"
	"phishguard/internal/logbook"
)

const (
	defaultLimit = 100
	// MaxLimit bounds an answer that is built in memory. Exports are streamed, and have none.
	MaxLimit = 1000
	maxWords = 16
)

func (c *call) limit() (int, error) {
	limit, err := c.number("limit", defaultLimit)
	if err == nil && (limit == 0 || limit > MaxLimit) {
		return 0, invalid("limit", fmt.Errorf("write 1 to %d", MaxLimit))
	}
	return int(limit), err
}

// refang undoes how alerts and security teams write a hostile name.
var refang = strings.NewReplacer("[.]", ".", "[:]", ":", "hxxp://", "http://", "hxxps://", "https://").Replace

// searchWord turns a pasted link or an international name into the host that the log has.
func searchWord(word string) string {
	isInternational := strings.Contains(word, ".") && strings.ContainsFunc(word, func(r rune) bool { return r > '~' })
	if req, err := check.Parse(word); err == nil && (isInternational || strings.Contains(word, "://")) {
		return req.Host.String()
	}
	return strings.TrimSuffix(word, ".")
}

func (c *call) logQuery() (query logbook.Query, err error) {
	query = logbook.Query{Action: c.query.Get("action"), Client: c.query.Get("client")}
	for word := range strings.FieldsSeq(refang(c.query.Get("q"))) {
		query.Words = append(query.Words, searchWord(word))
	}
	if len(query.Words) > maxWords {
		return query, invalid("q", fmt.Errorf("search for up to %d words", maxWords))
	}
	if !slices.Contains([]string{"", "allow", "warn", "block", events.ActionContinue}, query.Action) {
		return query, invalid("action", errors.New("write allow, warn, block or continue"))
	}
	if text := c.query.Get("threat"); text != "" {
		threat, err := strconv.ParseBool(text)
		if err != nil {
			return query, invalid("threat", errors.New("write true or false"))
		}
		query.Threat = &threat
	}
	if query.Since, err = parseSince(c.query.Get("since")); err != nil {
		return query, invalid("since", err)
	}
	if query.After, err = c.number("after", 0); err == nil {
		query.Before, err = c.number("before", 0)
	}
	return query, err
}

func parseSince(text string) (time.Time, error) {
	if moment, err := time.Parse(time.RFC3339, text); err == nil || text == "" {
		return moment, nil
	}
	length, err := config.ParseDuration(text)
	return time.Now().Add(-length), err
}

func (s *Server) log(c *call) (any, error) {
	query, err := c.logQuery()
	if err != nil {
		return nil, err
	}
	if query.Client != "" && !strings.Contains(query.Client, "/") && s.config().Log.MaskClients {
		return nil, refusal(http.StatusBadRequest, "log.mask_clients is on, so the log does not know devices; give a range such as 192.168.1.0/24")
	}
	entries := s.options.Logbook.Search(c.Context(), query)
	format := c.query.Get("format")
	if format == "" || format == "json" {
		limit, err := c.limit()
		return orEmpty(slices.Collect(first(entries, int64(limit)))), err
	}
	limit, err := c.number("limit", math.MaxInt64)
	entries = first(entries, limit)
	switch format {
	case "jsonl":
		return download{"application/jsonl", "phishguard-log.jsonl", func(w http.ResponseWriter) error { return logbook.WriteJSONLines(w, entries) }}, err
	case "csv":
		return download{"text/csv; charset=utf-8", "phishguard-log.csv", func(w http.ResponseWriter) error { return logbook.WriteCSV(w, entries) }}, err
	}
	return nil, invalid("format", errors.New("write json, jsonl or csv"))
}

func first[T any](all iter.Seq[T], count int64) iter.Seq[T] {
	return func(yield func(T) bool) {
		if left := count; left > 0 {
			all(func(item T) bool {
				left--
				return yield(item) && left > 0
			})
		}
	}
}

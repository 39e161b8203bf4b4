package admin

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
)

const (
	apiPrefix = "/api/v1"
	// maxBodyBytes is many times the largest request that makes sense.
	maxBodyBytes = 16 << 10
)

// route is one operation of the API.
type route struct {
	method, path string
	needs        role
	// handle returns what is sent as JSON: nil for 204, or a download.
	handle func(*call) (any, error)
}

// call is one request to the API.
type call struct {
	*http.Request
	writer http.ResponseWriter
	caller caller
	query  url.Values
}

// download is an answer that is not JSON.
type download struct {
	contentType, fileName string
	write                 func(http.ResponseWriter) error
}

// Error is the API's answer to a request that it does not carry out.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

func refusal(status int, message string) error { return &Error{status, message} }

func invalid(field string, err error) error {
	return refusal(http.StatusBadRequest, fmt.Sprintf("%s is not valid: %v", field, err))
}

func fail(w http.ResponseWriter, err error) {
	refused, ok := errors.AsType[*Error](err)
	if !ok {
		refused = &Error{http.StatusInternalServerError, err.Error()}
	}
	if refused.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="phishguard"`)
	}
	writeJSON(w, refused.Status, refused)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}

func (s *Server) serveRoute(one route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{Request: r, writer: w, caller: s.identify(r), query: r.URL.Query()}
		var answer any
		err := c.caller.may(one.needs)
		if err == nil {
			answer, err = one.handle(c)
		}
		file, isDownload := answer.(download)
		switch {
		case err != nil:
			fail(w, err)
		case answer == nil:
			w.WriteHeader(http.StatusNoContent)
		case isDownload:
			w.Header().Set("Content-Type", file.contentType)
			w.Header().Set("Content-Disposition", "attachment; filename="+file.fileName)
			if file.write(w) != nil {
				panic(http.ErrAbortHandler) // so that half a file does not pass for a whole one
			}
		default:
			writeJSON(w, http.StatusOK, answer)
		}
	}
}

// decode reads the body strictly: a misspelt "device" must not widen a change to everyone.
func (c *call) decode(into any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(c.writer, c.Body, maxBodyBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return invalid("the JSON body", err)
	}
	return nil
}

// number reads a parameter that is a whole number from 0 up.
func (c *call) number(name string, absent int64) (int64, error) {
	if c.query.Get(name) == "" {
		return absent, nil
	}
	number, err := strconv.ParseUint(c.query.Get(name), 10, 63)
	if err != nil {
		return 0, invalid(name, errors.New("write a whole number"))
	}
	return int64(number), nil
}

// orEmpty makes a nil slice [] in JSON.
func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

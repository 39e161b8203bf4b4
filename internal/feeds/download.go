package feeds

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	// stallTimeout ends a download in which nothing arrives, from the dial on.
	stallTimeout = time.Minute
	// downloadTimeout ends one that trickles. It allows 200 MB at 1 Mbit/s.
	downloadTimeout = 30 * time.Minute
	maxRedirects    = 10
	maxHeaderBytes  = 64 << 10
	// maxValidatorBytes bounds an ETag, which is saved and sent back.
	maxValidatorBytes = 1 << 10
	// maxRetryAfter keeps a server's mistake from stopping a feed for good.
	maxRetryAfter = 24 * time.Hour
)

var errStalled = fmt.Errorf("nothing arrived for %v", stallTimeout)

// validators let a server answer "not modified".
type validators struct {
	ETag         string `json:"etag,omitempty"`
	LastModified string `json:"last_modified,omitempty"`
}

func validatorsOf(header http.Header) validators {
	v := validators{header.Get("ETag"), header.Get("Last-Modified")}
	if len(v.ETag)+len(v.LastModified) > maxValidatorBytes {
		return validators{}
	}
	return v
}

// refusal is an answer with a status that brings no list.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("the server answered %d %s", r.status, http.StatusText(r.status))
	switch r.status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusGone:
		return text + "; check the list's source and its key"
	}
	return text
}

// RetryAfter returns how long a response asks a client to wait, up to a day.
func RetryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 64); err == nil {
		return time.Duration(min(seconds, uint64(maxRetryAfter/time.Second))) * time.Second
	}
	date, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	// The server's clock is the one to count from, as a router's may be wrong.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(date.Sub(now), maxRetryAfter)
}

func newTransport(dial func(context.Context, string, string) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		DialContext:            dial,
		DisableKeepAlives:      true, // downloads are minutes apart
		TLSHandshakeTimeout:    stallTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

// download asks for the feed, and hands a new text to use. It reports false
// if the server says that the edition with the known validators is current.
func (o *origin) download(ctx context.Context, transport http.RoundTripper, known validators,
	use func(io.Reader, validators) error,
) (modified bool, err error) {
	ctx, stop := context.WithTimeout(ctx, downloadTimeout)
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer stall.Stop()

	request, err := o.request(ctx, known)
	if err != nil {
		return false, err
	}
	response, err := (&http.Client{Transport: transport, CheckRedirect: o.checkRedirect}).Do(request)
	if err != nil {
		return false, withoutAddresses(err)
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusNotModified && known != validators{}:
		return false, nil
	case response.StatusCode != http.StatusOK:
		return false, &refusal{response.StatusCode, RetryAfter(response.Header)}
	}
	return true, use(watchedBody{response.Body, stall}, validatorsOf(response.Header))
}

func (o *origin) request(ctx context.Context, known validators) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, o.Source, nil)
	if err != nil {
		return nil, withoutAddresses(err)
	}
	for _, line := range o.Headers {
		name, value, _ := strings.Cut(line, ":")
		request.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	if request.UserAgent() == "" {
		request.Header.Set("User-Agent", "phishguard")
	}
	if known.ETag != "" {
		request.Header.Set("If-None-Match", known.ETag)
	}
	if known.LastModified != "" {
		request.Header.Set("If-Modified-Since", known.LastModified)
	}
	return request, nil
}

// checkRedirect keeps the list's headers to its own server. Go would withhold
// only a few well-known ones, and would name the feed's address as the referrer.
func (o *origin) checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	switch {
	case len(via) > maxRedirects:
		return fmt.Errorf("it redirects more than %d times", maxRedirects)
	case via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("it redirects from https to plain http")
	}
	next.Header.Del("Referer")
	if !strings.EqualFold(next.URL.Host, first.Host) {
		for _, line := range o.Headers {
			if name, _, _ := strings.Cut(line, ":"); !strings.EqualFold(name, "User-Agent") {
				next.Header.Del(strings.TrimSpace(name))
			}
		}
	}
	return nil
}

var quoted = regexp.MustCompile(` ?"(\\.|[^"\\])*"`)

// withoutAddresses drops the URL from an error of net/http, and all that it
// quotes: a bad Location or status line may repeat the key.
func withoutAddresses(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	return errors.New(quoted.ReplaceAllString(err.Error(), ""))
}

// watchedBody puts off the stall timer for as long as text arrives.
type watchedBody struct {
	body  io.Reader
	stall *time.Timer
}

func (w watchedBody) Read(buffer []byte) (int, error) {
	w.stall.Reset(stallTimeout)
	n, err := w.body.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("it was cut off: %w", withoutAddresses(err))
	}
	return n, err
}

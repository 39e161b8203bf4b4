package rdap

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"time"

	"phishguard/internal/domain"
	"phishguard/internal/feeds"
	"phishguard/internal/lan"
)

const (
	timeout      = 15 * time.Second
	maxRedirects = 3
	// maxBytes is over ten times the size of IANA's file.
	maxBytes = 1 << 20
	// keepBootstrap is well within the time that a new registry takes to open.
	keepBootstrap = 7 * 24 * time.Hour
	// shortestPause is for a server that refuses without saying for how long.
	shortestPause = 5 * time.Minute
)

var errPaused = errors.New("the server has asked for a pause")

type statusError struct{ code int }

func (e statusError) Error() string { return fmt.Sprintf("the server answered with status %d", e.code) }

// registries knows which server answers for which suffix. Only Run uses it.
type registries struct {
	http             *http.Client
	guarded, trusted http.RoundTripper
	// servers is from the bootstrap file at source.
	servers map[domain.Name]string
	source  string
	due     time.Time
	// sourceHost is the admin's choice, and so is all that its file names if it isPrivate.
	sourceHost string
	isPrivate  bool
	// paused holds when each host that refused may be asked again.
	paused map[string]time.Time
}

func newRegistries(options Options) *registries {
	r := &registries{
		paused:  map[string]time.Time{},
		guarded: &http.Transport{DialContext: options.Dial, DisableKeepAlives: true},
		trusted: &http.Transport{DialContext: options.DialTrusted, DisableKeepAlives: true},
	}
	r.http = &http.Client{
		Timeout: timeout, Transport: r,
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			if len(earlier) > maxRedirects || earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
				return errors.New("it redirects too often, or away from HTTPS")
			}
			return nil
		},
	}
	return r
}

// RoundTrip keeps a registry from sending the daemon into its own network.
func (r *registries) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Hostname() == r.sourceHost || r.isPrivate && request.URL.Host == firstOf(request).URL.Host {
		return r.trusted.RoundTrip(request)
	}
	return r.guarded.RoundTrip(request)
}

// firstOf returns the request that a chain of redirects began with.
func firstOf(request *http.Request) *http.Request {
	for request.Response != nil {
		request = request.Response.Request
	}
	return request
}

// created returns when a site was registered, or zero if nobody says.
func (r *registries) created(ctx context.Context, bootstrap string, site domain.Name) (created time.Time, err error) {
	if err := r.refresh(ctx, bootstrap); err != nil && r.servers == nil {
		return created, fmt.Errorf("the bootstrap file: %w", err)
	}
	var server string
	for suffix := range site.Parent().Suffixes() { // the longest match wins
		if server = r.servers[suffix]; server != "" {
			break
		}
	}
	if server == "" {
		return created, nil
	}
	var answer struct {
		Events []struct{ EventAction, EventDate string }
	}
	err = r.get(ctx, strings.TrimSuffix(server, "/")+"/domain/"+url.PathEscape(string(site)), &answer)
	if errors.Is(err, statusError{http.StatusNotFound}) {
		return created, nil
	}
	for _, event := range answer.Events {
		// A name that lapsed and was taken again is as new as its new owner.
		if event.EventAction == "registration" || event.EventAction == "reregistration" {
			if date, err := time.Parse(time.RFC3339, event.EventDate); err == nil && date.After(created) {
				created = date
			}
		}
	}
	return created, err
}

func (r *registries) refresh(ctx context.Context, bootstrap string) error {
	if bootstrap != r.source {
		address, err := url.Parse(bootstrap)
		if err != nil {
			return err
		}
		r.source, r.sourceHost, r.isPrivate, r.servers, r.due = bootstrap, address.Hostname(), false, nil, time.Time{}
	}
	if time.Now().Before(r.due) {
		return errPaused
	}
	r.due = time.Now().Add(keepFailure)
	var file struct{ Services [][2][]string }
	var isPrivate bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		from, isTCP := got.Conn.RemoteAddr().(*net.TCPAddr)
		isPrivate = isTCP && lan.IsPrivate(from.AddrPort().Addr())
	}})
	if err := r.get(ctx, bootstrap, &file); err != nil {
		return err
	}
	servers := map[domain.Name]string{}
	for _, service := range file.Services {
		suffixes, addresses := service[0], service[1]
		secure := slices.IndexFunc(addresses, func(address string) bool { return strings.HasPrefix(address, "https:") })
		for _, suffix := range suffixes {
			if len(addresses) > 0 {
				servers[domain.Name(strings.ToLower(suffix))] = addresses[max(secure, 0)]
			}
		}
	}
	if len(servers) == 0 {
		return errors.New("it lists no registry")
	}
	r.servers, r.isPrivate, r.due = servers, isPrivate, time.Now().Add(keepBootstrap)
	return nil
}

func (r *registries) get(ctx context.Context, address string, answer any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	host := request.URL.Host // one operator serves many suffixes, under one limit
	if time.Now().Before(r.paused[host]) {
		return errPaused
	}
	delete(r.paused, host)
	request.Header = http.Header{"Accept": {"application/rdap+json, application/json"}, "User-Agent": {"phishguard"}}
	response, err := r.http.Do(request)
	if err != nil {
		// So that one dead server does not use up the time of all the others.
		r.paused[host] = time.Now().Add(shortestPause)
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return json.NewDecoder(io.LimitReader(response.Body, maxBytes)).Decode(answer)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		r.paused[host] = time.Now().Add(max(feeds.RetryAfter(response.Header), shortestPause))
	}
	return statusError{response.StatusCode}
}

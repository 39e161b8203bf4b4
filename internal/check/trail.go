package check

import (
	"bytes"
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"phishguard/classifier/page"
	"phishguard/internal/redirect"
	"phishguard/policy"
)

const (
	// maxHops is more than a mail filter, a tracker and a shortener take together.
	maxHops        = 10
	hopTimeout     = 10 * time.Second
	maxHeaderBytes = 64 << 10
)

var errTooManyHops = fmt.Errorf("it redirects more than %d times", maxHops)

// ReadPage scans a saved page.
func ReadPage(path string) (*page.Facts, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--html: %w", err)
	}
	defer file.Close()
	html, err := io.ReadAll(io.LimitReader(file, page.MaxBytes))
	if err != nil {
		return nil, fmt.Errorf("--html: %w", err)
	}
	contentType := "text/html"
	if utf8.Valid(html) { // a page that was saved as UTF-8 still names its old charset
		contentType += "; charset=utf-8"
	}
	return page.Scan(bytes.NewReader(html), contentType), nil
}

// trail is where one input leads.
type trail struct {
	links     []redirect.Link
	strictest policy.Hop
	// err says why it was not followed to its end.
	err error
}

// decide judges a name as DNS would, and a URL as the proxy would.
func (c *checker) decide(input string) (t trail, err error) {
	req, err := Parse(input)
	if err != nil {
		return t, err
	}
	if req.URL == nil && c.Page == nil && c.Follow == nil {
		req.Client = c.Client
		return trail{strictest: policy.Hop{Request: req, Verdict: c.Engine.Decide(&req)}}, nil
	}
	link, err := redirect.Parse(input)
	if err != nil {
		return t, err
	}
	for hops, goesOn := 0, true; goesOn; hops++ {
		if hops > maxHops {
			t.err = errTooManyHops
			break
		}
		link, goesOn = c.visit(&t, link)
	}
	return t, nil
}

// visit judges a link and its response, and returns the next link, if any.
func (c *checker) visit(t *trail, link redirect.Link) (next redirect.Link, goesOn bool) {
	isFirst := t.links == nil
	t.links = append(t.links, link.Unwrapped()...)
	t.note(c.Engine.DecideLink(c.Client, link))
	// A redirector is not asked where it leads, as that would tell it who clicked.
	link = t.links[len(t.links)-1]
	var answer response
	switch {
	case c.Page != nil && isFirst:
		answer.facts = c.Page
	case c.Follow == nil, t.strictest.Verdict.Action != policy.Allow:
		return next, false
	default:
		answer, t.err = c.fetch(link)
	}
	if answer.facts != nil {
		hop := policy.Hop{Link: link, Request: policy.Request{Client: c.Client, Host: link.Host, URL: &link.URL}}
		hop.Request.Seen = c.Engine.PolicyFor(c.Client).Weigh(&hop.Request, answer.facts, answer.certificate)
		hop.Verdict = c.Engine.Decide(&hop.Request)
		if t.note(hop); answer.reference == "" {
			answer.reference = redirect.InRefresh(answer.facts.Refresh)
		}
	}
	next, goesOn = link.Resolve(answer.reference)
	return next, goesOn && (next.Text != link.Text || answer.facts == nil && answer.reference != "")
}

// note keeps the strictest verdict and, among equals, that of the higher score.
func (t *trail) note(hop policy.Hop) {
	old := &t.strictest
	if old.Verdict.Policy == nil || hop.Verdict.Judged > old.Verdict.Judged ||
		hop.Verdict.Judged == old.Verdict.Judged && hop.Verdict.Explain(&hop.Request).Score >= old.Verdict.Explain(&old.Request).Score {
		*old = hop
	}
}

// describe adds the trail to the result of its strictest verdict.
func (t *trail) describe(r *result) {
	if t.err != nil {
		r.Error = "not followed to its end: " + t.err.Error()
	}
	if len(t.links) < 2 {
		return
	}
	for _, link := range t.links[1:] {
		r.Chain = append(r.Chain, link.Text)
	}
	if t.strictest.Link.Text != t.links[0].Text {
		for i := range r.Reasons {
			r.Reasons[i].Text = "leads to " + t.strictest.Link.Host.String() + ": " + r.Reasons[i].Text
		}
	}
}

// response is what a link answered.
type response struct {
	// reference is where the header sends a browser on to.
	reference string
	// facts is nil for anything but a page.
	facts       *page.Facts
	certificate *x509.Certificate
}

// fetch sends one request, with no cookie and no referrer.
func (c *checker) fetch(link redirect.Link) (answer response, err error) {
	target, err := link.Request()
	if err != nil {
		return answer, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), hopTimeout)
	defer cancel()
	request := &http.Request{Method: http.MethodGet, URL: target, Header: http.Header{
		"Accept": {"text/html, */*;q=0.8"}, "User-Agent": {"Mozilla/5.0 (compatible; phishguard)"},
	}}
	// An http.Client would fail on a Location that only browsers can read.
	transport := &http.Transport{DialContext: c.Follow, DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeaderBytes}
	resp, err := transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return answer, fmt.Errorf("%s: %w", link.Host, err)
	}
	defer resp.Body.Close()
	answer.reference = redirect.InHeader(resp.StatusCode, resp.Header)
	if contentType := strings.Join(resp.Header["Content-Type"], ","); page.IsHTML(contentType) && (answer.reference == "" || !redirect.IsRedirect(resp.StatusCode)) {
		answer.facts = page.Scan(resp.Body, contentType)
	}
	if resp.TLS != nil {
		answer.certificate = resp.TLS.PeerCertificates[0]
	}
	return answer, nil
}

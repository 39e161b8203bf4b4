package proxy

import (
	"crypto/x509"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/elazarl/goproxy"

	"phishguard/classifier/page"
	"phishguard/internal/events"
	"phishguard/internal/pages"
	"phishguard/internal/redirect"
	"phishguard/policy"
	"phishguard/proxy/internal/hold"
)

// link returns the URL of the exchange as the client sent it.
func (x *exchange) link() redirect.Link {
	return redirect.Link{Text: x.url.Origin() + x.inbound.URL.RequestURI(), URL: x.url}
}

// judgeWrapped returns the answer to a redirector's URL whose destination is stopped.
func (s *Server) judgeWrapped(x *exchange) *http.Response {
	if !redirect.MayWrap(x.url.Name) {
		return nil
	}
	chain := x.link().Unwrapped()
	if len(chain) == 1 {
		return nil
	}
	x.route.request.Unscored = true
	return s.stopAt(x, s.options.Engine.DecideLink(x.route.request.Client, chain[1]))
}

// onward judges the link that a reference in the response leads to, if any.
func (s *Server) onward(x *exchange, reference string) policy.Hop {
	if reference == "" {
		return policy.Hop{}
	}
	link, found := x.link().Resolve(reference)
	if !found {
		return policy.Hop{}
	}
	return s.options.Engine.DecideLink(x.route.request.Client, link)
}

// stopAt returns the answer for a hop that is stopped, or nil. The answer and
// its "continue" are about that hop, never about the link that led there. A hop
// that goes ahead is recorded when the client asks for it.
func (s *Server) stopAt(x *exchange, hop policy.Hop) *http.Response {
	if hop.Verdict.Action == policy.Allow {
		return nil
	}
	s.options.Events.Record(events.Proxy, &hop.Request, hop.Verdict)
	return s.answerFor(x, hop)
}

func (s *Server) answerFor(x *exchange, hop policy.Hop) *http.Response {
	asked := *x.inbound
	var err error
	if asked.URL, err = hop.Link.Request(); err != nil {
		asked.URL = &url.URL{Path: "/"}
	}
	return s.answer(&exchange{conn: x.conn, inbound: &asked, route: route{request: hop.Request, verdict: hop.Verdict}}, errStopped)
}

// forwardAndJudge forwards a request, and judges where its response leads and,
// if it is a page that matters, what it holds.
func (s *Server) forwardAndJudge(r *http.Request, ctx *goproxy.ProxyCtx) (*http.Response, error) {
	x := exchangeOf(ctx)
	wantsPage := pages.IsNavigation(r) && r.Method != http.MethodHead && x.route.verdict.Cause != policy.ByRule &&
		x.route.verdict.Policy.ReadsPagesOn(x.url.Host)
	if wantsPage {
		dropDictionaries(r.Header)
	}
	resp, err := s.forward(r, ctx)
	if err != nil || resp.StatusCode == http.StatusSwitchingProtocols {
		return resp, err
	}
	var stop *http.Response
	reference := redirect.InHeader(resp.StatusCode, resp.Header)
	if reference != "" {
		stop = s.stopAt(x, s.onward(x, reference))
	}
	if stop == nil && wantsPage && isShown(resp, reference) {
		stop = s.holdPage(x, resp)
	}
	if stop != nil {
		resp.Body.Close()
		return stop, nil
	}
	return resp, nil
}

// dropDictionaries keeps an origin from compressing against an earlier
// response (RFC 9842), which only the browser could undo.
func dropDictionaries(header http.Header) {
	if header["Available-Dictionary"] == nil {
		return
	}
	delete(header, "Available-Dictionary")
	delete(header, "Dictionary-Id")
	header.Set("Accept-Encoding", strings.Join(slices.DeleteFunc(strings.Split(header.Get("Accept-Encoding"), ","), func(offer string) bool {
		return strings.HasPrefix(strings.TrimSpace(offer), "dc")
	}), ","))
}

// isShown reports whether a browser would show the response's body as a page.
func isShown(resp *http.Response, reference string) bool {
	types := resp.Header["Content-Type"]
	return resp.ContentLength != 0 && resp.StatusCode != http.StatusNotModified && (reference == "" || !redirect.IsRedirect(resp.StatusCode)) &&
		(len(types) == 0 || slices.ContainsFunc(types, page.IsHTML))
}

// holdPage puts the response's body behind a scan, and returns the answer that
// takes its place if it is stopped in time.
func (s *Server) holdPage(x *exchange, resp *http.Response) *http.Response {
	scan := s.scans.begin(x.route.request.Client, resp.Body)
	if scan == nil {
		return nil
	}
	resp.Body = scan
	judge := &pageJudge{server: s, x: x, scan: scan, reached: x.route.verdict.Judged}
	if resp.TLS != nil && len(resp.TLS.PeerCertificates) > 0 {
		judge.certificate = resp.TLS.PeerCertificates[0]
	}
	var stopped bool
	if resp.Body, stopped = hold.Start(resp, judge); stopped {
		return s.answerFor(x, judge.stop)
	}
	return nil
}

// pageJudge decides on one page, again each time that more of it is known.
type pageJudge struct {
	server      *Server
	x           *exchange
	scan        *scan
	certificate *x509.Certificate
	// reached is the strictest verdict that has been recorded.
	reached       policy.Action
	judgedRefresh bool
	stop          policy.Hop
}

func (j *pageJudge) Stops(facts *page.Facts, late bool) bool {
	s, hop := j.server, policy.Hop{Request: j.x.route.request}
	if hop.Request.Seen = j.x.route.verdict.Policy.Weigh(&hop.Request, facts, j.certificate); hop.Request.Seen != nil {
		hop.Link, hop.Verdict = j.x.link(), s.options.Engine.Decide(&hop.Request)
	}
	if hop.Verdict.Action != policy.Allow && late {
		s.scans.remember(&hop.Request)
	}
	if hop.Verdict.Action == policy.Allow && facts.Refresh != "" && !j.judgedRefresh {
		j.judgedRefresh = true
		if next := s.onward(j.x, redirect.InRefresh(facts.Refresh)); next.Verdict.Action != policy.Allow {
			hop = next
		}
	}
	stops := hop.Verdict.Action != policy.Allow
	if stops || hop.Verdict.Judged > j.reached {
		j.reached, j.stop = hop.Verdict.Judged, hop
		s.options.Events.Record(events.Proxy, &hop.Request, hop.Verdict)
	}
	return stops
}

func (j *pageJudge) Finish() { j.server.scans.end(j.scan) }

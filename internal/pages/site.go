// Package pages owns what the people on the network see: the block and warning
// pages, "continue", and the gateway's home page. The proxy package accepts
// the connections and hands the requests here.
package pages

import (
	"crypto/x509"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"

	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/events"
	"phishguard/internal/lan"
	"phishguard/internal/reports"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

// HomeName is the gateway's own name on every network. "internal" is reserved
// for private use, and forwarders pass it on, unlike "local" or "test".
const HomeName domain.Name = "phishguard.internal"

// Options are what a Site depends on.
type Options struct {
	Engine *policy.Engine
	Events *events.Recorder
	LAN    *lan.View
	// Certificate returns the inspection CA's certificate, or nil if there is none.
	Certificate func() *x509.Certificate
}

// Site serves the pages. It has no page address until Prepare's change is committed.
type Site struct {
	options   Options
	placement atomic.Pointer[placement]
	offers    ledger[offer]
	// reportOffers are apart, so that their tokens lift nothing.
	reportOffers ledger[offer]
	fileReport   func(reports.Report, netip.Addr, config.MAC) bool
	probes       ledger[string]
	resolvers    ledger[resolver]
	secureDNS    ledger[struct{}]
}

// New returns a site.
func New(options Options) *Site {
	s := &Site{options: options}
	s.placement.Store(&placement{})
	return s
}

// Owns reports whether host is one of the gateway's own names.
func (s *Site) Owns(host weburl.Host) bool {
	return host.Name.Under(HomeName) && host.Name != policy.BlockTestName && host.Name != policy.WarnTestName
}

// Serve answers a request for the gateway's own origin. It must never be given
// one for a foreign name: that site's scripts could read the answer.
func (s *Site) Serve(w http.ResponseWriter, r *http.Request, client policy.Client) {
	protect(w)
	switch host, _, _ := weburl.ParseAuthority(r.Host, 0); {
	case host.Name == policy.WarnTestName || host.Name == policy.BlockTestName:
		render(w, http.StatusOK, testedPage(host.Name))
		return
	case host.Name.Parent() == HomeName:
		w.WriteHeader(http.StatusNoContent) // a probe, whose look-up was all that mattered
		return
	}
	method := http.MethodGet
	var handle func(http.ResponseWriter, *http.Request, policy.Client)
	switch r.URL.Path {
	case "/":
		handle = s.serveHome
	case stoppedPath:
		handle = s.serveStopped
	case continuePath:
		handle, method = s.serveContinue, http.MethodPost
	case reportPath:
		handle, method = s.serveReport, http.MethodPost
	case "/certificate":
		handle = s.serveCertificateSteps
	case "/ca.crt":
		handle = s.serveCertificate
	case "/proxy.pac", "/wpad.dat":
		handle = s.servePAC
	default:
		s.Fail(w, r, http.StatusNotFound, Failure{Title: "There is no such page", Advice: "Check the address."})
		return
	}
	if r.Method != method && (r.Method != http.MethodHead || method != http.MethodGet) {
		w.Header().Set("Allow", method)
		s.Fail(w, r, http.StatusMethodNotAllowed, Failure{Title: "This address needs a " + method + " request"})
		return
	}
	handle(w, r, client)
}

// Failure describes a request that could not be served, for the person who made it.
type Failure struct {
	Title  string // what happened, without a final stop
	Advice string // what to do, in whole sentences
	Detail string // for the admin
}

// Fail answers with an error page, or a line of text where no page would be seen.
func (s *Site) Fail(w http.ResponseWriter, r *http.Request, status int, failure Failure) {
	protect(w)
	if IsNavigation(r) {
		render(w, status, failurePage(failure))
		return
	}
	line := strings.TrimSpace("phishguard: " + failure.Title + ". " + failure.Advice)
	if failure.Detail != "" {
		line += " (" + failure.Detail + ")"
	}
	http.Error(w, line, status)
}

// IsNavigation reports whether a person would see a page sent in answer to r.
func IsNavigation(r *http.Request) bool {
	if destination := r.Header.Get("Sec-Fetch-Dest"); destination != "" {
		// A service worker that passes a navigation on keeps only its mode.
		return destination == "document" || destination == "empty" && r.Header.Get("Sec-Fetch-Mode") == "navigate"
	}
	return r.Method != http.MethodConnect && strings.Contains(r.Header.Get("Accept"), "text/html")
}

package pages

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"phishguard/internal/weburl"
	"phishguard/policy"
)

const stoppedPath = "/stopped"

// maxReturnURL is the longest address that a continue leads back to. Past it
// the person lands on the site's front page.
const maxReturnURL = 4096

// Stop answers a stopped request on the site's own origin. That site's scripts
// may read the answer, so a warning only links to the page that can lift it.
func (s *Site) Stop(w http.ResponseWriter, r *http.Request, req *policy.Request, verdict policy.Verdict) {
	protect(w)
	n := newNotice(req, verdict)
	home := "http://" + string(HomeName)
	if IsNavigation(r) {
		if verdict.CanContinue() {
			n.ContinueLink = home + stoppedLink(r, req) + "&continue"
		}
		if s.fileReport != nil {
			n.ReportLink = home + stoppedLink(r, req) + "&report"
		}
		render(w, http.StatusForbidden, stoppedPage(n))
		return
	}
	line := n.line()
	// Clients drop the body of a refused CONNECT, but can show its headers.
	w.Header().Set("Phishguard-Reason", strconv.QuoteToASCII(line))
	if verdict.CanContinue() {
		line += " To continue, open " + home + "/ in a browser."
	}
	http.Error(w, line, http.StatusForbidden)
}

// Redirect answers a request that DNS sent to the page address under a foreign
// name. It says nothing itself, and sends a person on to the gateway's origin.
func (s *Site) Redirect(w http.ResponseWriter, r *http.Request, req *policy.Request) {
	protect(w)
	origin := s.originFor(r, req.Client)
	if !IsNavigation(r) {
		http.Error(w, "phishguard stopped this site. Open "+origin+"/ in a browser to see why.", http.StatusForbidden)
		return
	}
	s.noteArrival(r.Context(), req)
	w.Header().Set("Location", origin+stoppedLink(r, req))
	w.WriteHeader(http.StatusSeeOther)
}

// stoppedLink returns the path and query of the page that explains req.
func stoppedLink(r *http.Request, req *policy.Request) string {
	origin := (&weburl.URL{Host: req.Host, Port: 80}).Origin()
	if req.URL != nil {
		origin = req.URL.Origin()
	}
	// The target as it was sent, since the canonical one may mean something else to the site.
	wanted := origin + r.URL.RequestURI()
	if len(wanted) > maxReturnURL || r.URL.Opaque != "" {
		wanted = origin + "/"
	}
	return stoppedPath + "?url=" + url.QueryEscape(wanted)
}

// serveStopped shows, on the gateway's origin, how things stand for one address.
func (s *Site) serveStopped(w http.ResponseWriter, r *http.Request, client policy.Client) {
	query := r.URL.Query()
	wanted := query.Get("url")
	target, err := parseReturnURL(wanted)
	if err != nil {
		s.Fail(w, r, http.StatusBadRequest, Failure{Title: "This link is incomplete", Advice: "Go back and try again.", Detail: err.Error()})
		return
	}
	stops := s.stopsOf(client, target.Host)
	f := s.find(client, target.Host, &target, stops)
	if f.verdict.Action == policy.Allow {
		render(w, http.StatusOK, clearPage(target.Host, wanted, s.probeFor(r, client)))
		return
	}
	n := s.offerWithReport(f, wanted)
	n.Expanded, n.ReportExpanded = query.Has("continue"), query.Has("report")
	shown := stoppedPage(n)
	if f.canContinue() && !r.URL.IsAbs() && !slices.ContainsFunc(stops, fromDNS) {
		shown = shown.withProbe(s.probeFor(r, client)) // someone else may have looked the name up for this device
	}
	render(w, http.StatusOK, shown)
}

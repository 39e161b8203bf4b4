package pages

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"

	"phishguard/internal/weburl"
	"phishguard/policy"
)

const (
	continuePath = "/continue"
	// maxFormBytes holds a token, and a comment in any script.
	maxFormBytes = 8192
)

// offer is a continue, or a report, that a device has been shown and may use once.
type offer struct {
	token string
	host  weburl.Host
	// wanted is the address to return to. It is empty on the home page.
	wanted string
	// shared is whether the page said that other devices are affected.
	shared bool
}

var errReturnURL = errors.New("the address must start with http:// or https://")

// parseReturnURL reads an address that a browser will be sent to, so unlike
// weburl.Parse it assumes no scheme.
func parseReturnURL(text string) (weburl.URL, error) {
	if len(text) > maxReturnURL || !strings.HasPrefix(text, "http://") && !strings.HasPrefix(text, "https://") {
		return weburl.URL{}, errReturnURL
	}
	return weburl.Parse(text)
}

// offer returns the notice for a stop, with a continue if the policies give one.
func (s *Site) offer(f *finding, wanted string) *notice {
	n := newNotice(&f.request, f.verdict)
	if f.canContinue() {
		n.Token, n.Shared = rand.Text(), f.isShared()
		s.offers.add(f.client, offer{token: n.Token, host: f.request.Host, wanted: wanted, shared: n.Shared})
	}
	return n
}

// offerWithReport is offer for a page about one stop, from which it can also be reported.
func (s *Site) offerWithReport(f *finding, wanted string) *notice {
	n := s.offer(f, wanted)
	if s.fileReport != nil {
		n.ReportToken = rand.Text()
		s.reportOffers.add(f.client, offer{token: n.ReportToken, host: f.request.Host, wanted: wanted})
	}
	return n
}

func (s *Site) serveContinue(w http.ResponseWriter, r *http.Request, client policy.Client) {
	f, accepted := s.takeOffer(w, r, client, &s.offers)
	if f == nil {
		return
	}
	if f.verdict.Action != policy.Allow && (!f.canContinue() || f.isShared() && !accepted.shared) {
		render(w, http.StatusForbidden, stoppedPage(s.offer(f, accepted.wanted)))
		return
	}
	s.lift(f)
	if accepted.wanted == "" {
		render(w, http.StatusOK, continuedPage(accepted.host))
		return
	}
	w.Header().Set("Location", accepted.wanted)
	w.WriteHeader(http.StatusSeeOther)
}

// takeOffer uses up the offer that r accepts, and finds how things stand now, as lists
// and policies may have changed. If there is no such offer, it answers r and returns nil.
func (s *Site) takeOffer(w http.ResponseWriter, r *http.Request, client policy.Client, offers *ledger[offer]) (*finding, offer) {
	accepted, ok := acceptedOffer(w, r, client, offers)
	if !ok {
		s.Fail(w, r, http.StatusForbidden, Failure{
			Title:  "This button no longer works",
			Advice: "It works once, for a few minutes, on the device that it was shown on. Open the site again for a new one.",
		})
		return nil, accepted
	}
	var target *weburl.URL
	if parsed, err := parseReturnURL(accepted.wanted); err == nil {
		target = &parsed
	}
	return s.find(client, accepted.host, target, s.stopsOf(client, accepted.host)), accepted
}

// acceptedOffer finds one only if r comes from our own page, on the device that was given it.
func acceptedOffer(w http.ResponseWriter, r *http.Request, client policy.Client, offers *ledger[offer]) (offer, bool) {
	scheme := "http://"
	if r.TLS != nil {
		scheme = "https://"
	}
	if !strings.EqualFold(strings.TrimSuffix(r.Header.Get("Origin"), ":80"), scheme+strings.TrimSuffix(r.Host, ":80")) {
		return offer{}, false
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	token := []byte(r.PostFormValue("token"))
	taken, found := offers.take(func(e entry[offer]) bool {
		return e.device == client.Device() && subtle.ConstantTimeCompare([]byte(e.fact.token), token) == 1
	})
	return taken.fact, found
}

// lift carries out a continue. The device itself always gets one, even if only
// its forwarder was warned, as the page address relays for it on that ground.
func (s *Site) lift(f *finding) {
	for _, client := range append(f.warned, f.client) {
		s.options.Engine.Continue(client, f.request.Host)
	}
	if f.verdict.Action == policy.Warn {
		lifted := f.request
		lifted.Client = f.client
		s.options.Events.RecordContinue(&lifted, f.verdict)
	}
}

package pages

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"phishguard/internal/weburl"
	"phishguard/policy"
)

func TestEveryPageKeepsTextAsText(t *testing.T) {
	const hostile = `"'><x-hostile %s>`
	host := weburl.Host{Name: hostile}
	withLinks := notice{
		Host: hostile, LooksLike: hostile, Path: hostile, Imitates: hostile, Policy: hostile, Threat: true,
		Reasons: []policy.Reason{{Text: hostile}}, ContinueLink: hostile, ReportLink: hostile, ContinueFor: hostile,
	}
	withForms := withLinks
	withForms.Token, withForms.ReportToken, withForms.Shared = hostile, hostile, true
	for _, p := range []page{
		stoppedPage(&withLinks), stoppedPage(&withForms), continuedPage(host), reportedPage(host), testedPage(hostile),
		clearPage(host, hostile, probeView{hostile, hostile}), failurePage(Failure{hostile, hostile, hostile}),
		certificatePage(&x509.Certificate{Subject: pkix.Name{CommonName: hostile}}),
		homePage(&protection{State: unprotected, Bypasses: []bypass{secureDNS}, Next: hostile}, []*notice{&withForms}, device{policy: hostile}),
	} {
		answer := httptest.NewRecorder()
		render(answer, http.StatusOK, p)
		body := answer.Body.String()
		// fmt writes "%!" where a pattern and its values do not pair up.
		if !strings.Contains(body, "x-hostile") || strings.Contains(body, "<x-hostile") || strings.Contains(body, `"'`) || strings.Contains(body, "%!") {
			t.Errorf("the page %q:\n%s", p.title, strings.Replace(body, styleSheet, "", 1))
		}
	}
}

func TestDurationsInWords(t *testing.T) {
	for duration, want := range map[time.Duration]string{
		time.Second: "1 second", 90 * time.Second: "90 seconds", 90 * time.Minute: "90 minutes", time.Hour: "1 hour", 48 * time.Hour: "2 days",
	} {
		if got := inWords(duration); got != want {
			t.Errorf("%v: got %q, want %q", duration, got, want)
		}
	}
}

package e2e

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"phishguard/internal/testkit"
)

const home = "http://phishguard.internal"

var (
	tokenField   = regexp.MustCompile(`action="/continue">\s*<input type="hidden" name="token" value="([^"]+)"`)
	continueLink = regexp.MustCompile(`href="(` + home + `/stopped[^"]+)"`)
	probeImage   = regexp.MustCompile(`src="http://([a-z0-9]+\.phishguard\.internal)/"`)
)

func (p page) find(t *testing.T, pattern *regexp.Regexp) string {
	t.Helper()
	match := pattern.FindStringSubmatch(p.body)
	if match == nil {
		t.Fatalf("no %s in:\n%s", pattern, p.body)
	}
	return html.UnescapeString(match[1])
}

// press posts a continue to the gateway's origin, from a page on origin.
func (d device) press(token, origin string) page {
	d.t.Helper()
	return d.send(d.pages, home+"/continue", "token="+token, "Origin: "+origin)
}

func (d device) warningFor(target string) page {
	d.t.Helper()
	return d.navigate(d.pages, home+"/stopped?url="+url.QueryEscape(target))
}

func TestContinueThroughTheProxy(t *testing.T) {
	o := startOffice(t, "")
	laptop, phone := o.device("127.0.0.1"), o.device("127.0.0.2")
	target := o.urlOf("rumoured.web.example", "/a%2Fb?c=%26")

	warning := laptop.navigate(o.proxy, target).expect(t, http.StatusForbidden, "may be a fake")
	if strings.Contains(warning.body, "token") {
		t.Error("a page on the warned origin holds a token")
	}
	token := laptop.navigate(o.proxy, warning.find(t, continueLink)).expect(t, http.StatusOK, "this device only, for 1 hour").find(t, tokenField)
	done := laptop.send(o.proxy, home+"/continue", "token="+token, "Origin: "+home).expect(t, http.StatusSeeOther)
	if got := done.header.Get("Location"); got != target {
		t.Errorf("continue leads to %s, want %s", got, target)
	}

	laptop.navigate(o.proxy, target).expect(t, http.StatusOK, "origin served /a%2Fb?c=%26")
	phone.navigate(o.proxy, target).expect(t, http.StatusForbidden)
	o.AwaitLine("action", "continue", "host", "rumoured.web.example", "client", "127.0.0.1")
}

func TestContinueWithDNSAlone(t *testing.T) {
	o := startOffice(t, "policies: [{name: default, continue_for: 3s}]")
	laptop, phone := o.device("127.0.0.1"), o.device("127.0.0.2")
	warned := map[string]string{"rumoured.example": pageAddress}
	phone.expectAnswers(warned)
	laptop.expectAnswers(warned)

	for _, path := range []string{"/", "/stopped?url=http://rumoured.example/", "/continue"} {
		foreign := laptop.navigate(o.pages, "http://rumoured.example"+path).expect(t, http.StatusSeeOther)
		if location := foreign.header.Get("Location"); foreign.body != "" || !strings.HasPrefix(location, "http://"+pageAddress+"/stopped?") {
			t.Fatalf("a foreign host got %q and was sent to %s", foreign.body, location)
		}
	}
	token := laptop.navigate(o.pages, home+"/").expect(t, http.StatusOK, "rumoured.example", "Listed as phishing in rumours").find(t, tokenField)
	laptop.press(token, home).expect(t, http.StatusOK, "The warning is lifted")
	laptop.expectAnswers(map[string]string{"rumoured.example": siteAddress})
	phone.expectAnswers(warned)
	testkit.Eventually(t, "the continue to end", func() bool { return laptop.resolve("rumoured.example") == pageAddress })
}

func TestContinueCannotBeForgedOrReplayed(t *testing.T) {
	o := startOffice(t, "")
	laptop, phone := o.device("127.0.0.1"), o.device("127.0.0.2")
	warning := laptop.warningFor("http://rumoured.example/")
	expectTexts(t, warning.header.Get("Content-Security-Policy"), "frame-ancestors 'none'", "default-src 'none'")
	token := warning.find(t, tokenField)

	laptop.press(token, "http://rumoured.example").expect(t, http.StatusForbidden)
	laptop.press(token, "null").expect(t, http.StatusForbidden)
	laptop.send(o.pages, home+"/continue", "token="+token).expect(t, http.StatusForbidden)
	laptop.send(o.pages, home+"/continue?token="+token, "", "Origin: "+home).expect(t, http.StatusMethodNotAllowed)
	laptop.send(o.pages, "http://rumoured.example/continue", "token="+token, "Origin: http://rumoured.example").expect(t, http.StatusForbidden)
	laptop.press("GUESSED", home).expect(t, http.StatusForbidden)
	phone.press(token, home).expect(t, http.StatusForbidden)
	for _, d := range []device{laptop, phone} {
		d.expectAnswers(map[string]string{"rumoured.example": pageAddress})
	}

	laptop.press(token, home).expect(t, http.StatusSeeOther)
	laptop.press(token, home).expect(t, http.StatusForbidden)
}

func TestContinueNeverLiftsABlock(t *testing.T) {
	o := startOffice(t, "policies: [{name: kid, continue_for: off}]\nnetworks: [{name: kids, clients: [127.0.0.2], policy: kid}]")
	laptop := o.device("127.0.0.1")
	for _, final := range []page{laptop.warningFor("http://bad.example/"), o.device("127.0.0.2").warningFor("http://rumoured.example/")} {
		if final.expect(t, http.StatusOK, "Listed as phishing"); tokenField.MatchString(final.body) {
			t.Errorf("a continue is offered in:\n%s", final.body)
		}
	}
	token := laptop.warningFor("http://rumoured.example/").find(t, tokenField)
	testkit.WriteFile(t, o.dir, "phish.txt", "rumoured.example\n")
	o.Reload()
	laptop.press(token, home).expect(t, http.StatusForbidden, "was blocked")
	laptop.expectAnswers(map[string]string{"rumoured.example": "NXDOMAIN"})
}

func TestAWarningThroughAnAliasCanBeLifted(t *testing.T) {
	o := startOffice(t, "")
	o.upstream.Set(t, "front.example 300 CNAME rumoured.example.")
	laptop := o.device("127.0.0.1")
	laptop.expectAnswers(map[string]string{"front.example": pageAddress})
	token := laptop.warningFor("http://front.example/").expect(t, http.StatusOK, "Leads to rumoured.example").find(t, tokenField)
	laptop.press(token, home).expect(t, http.StatusSeeOther)
	laptop.expectAnswers(map[string]string{"front.example": siteAddress, "rumoured.example": pageAddress})
}

func TestADeviceSeesOnlyItsOwnAndItsForwardersStops(t *testing.T) {
	o := startOffice(t, "")
	forwarder, behind, direct := o.device("127.0.0.2"), o.device("127.0.0.3"), o.device("127.0.0.4")
	forwarder.resolve("rumoured.example")
	forwarder.resolve(behind.navigate(o.pages, home+"/").expect(t, http.StatusOK, "Nothing was stopped").find(t, probeImage))
	direct.resolve(direct.navigate(o.pages, home+"/").find(t, probeImage))

	direct.navigate(o.pages, home+"/").expect(t, http.StatusOK, "Nothing was stopped")
	direct.navigate(o.pages, "http://rumoured.example/")
	direct.navigate(o.pages, home+"/").expect(t, http.StatusOK, "this device only")
	token := behind.navigate(o.pages, home+"/").expect(t, http.StatusOK, "rumoured.example", "all devices behind it").find(t, tokenField)
	behind.press(token, home).expect(t, http.StatusOK)
	forwarder.expectAnswers(map[string]string{"rumoured.example": siteAddress})
	direct.expectAnswers(map[string]string{"rumoured.example": pageAddress})
}

func TestADeviceCannotLiftItsNeighboursWarning(t *testing.T) {
	o := startOffice(t, "")
	laptop, neighbour := o.device("127.0.0.2"), o.device("127.0.0.3")
	laptop.resolve("rumoured.example")
	location := neighbour.navigate(o.pages, "http://rumoured.example/").header.Get("Location")
	token := neighbour.navigate(o.pages, location).expect(t, http.StatusOK, "this device only").find(t, tokenField)
	neighbour.press(token, home).expect(t, http.StatusSeeOther)
	laptop.expectAnswers(map[string]string{"rumoured.example": pageAddress})
}

func TestTheWarningPageFindsTheForwarder(t *testing.T) {
	o := startOffice(t, "")
	forwarder, behind := o.device("127.0.0.2"), o.device("127.0.0.3")
	forwarder.resolve("rumoured.example")
	forwarder.resolve(behind.warningFor("http://rumoured.example/").find(t, probeImage))
	token := behind.warningFor("http://rumoured.example/").expect(t, http.StatusOK, "all devices behind it").find(t, tokenField)
	behind.press(token, home).expect(t, http.StatusSeeOther)
	forwarder.expectAnswers(map[string]string{"rumoured.example": siteAddress})
}

func TestPagesShowAddressesAsText(t *testing.T) {
	o := startOffice(t, "")
	laptop := o.device("127.0.0.1")
	for _, host := range []string{"bad.example", "shop.example"} {
		if shown := laptop.warningFor("http://"+host+`/"><script>alert(1)</script>`).expect(t, http.StatusOK, host); strings.Contains(shown.body, "<script>") {
			t.Errorf("markup got into:\n%s", shown.body)
		}
	}
	laptop.warningFor("javascript://rumoured.example/%0aalert(1)").expect(t, http.StatusBadRequest)
}

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"phishguard/internal/testkit"
)

const (
	blandName = "quietharbor.web.example"
	kitPage   = `<title>Log in to your PayPal account</title><a href="https://www.paypal.com/forgot">Forgot?</a><input type="password">`
	kitReason = "in the name of paypal.com"
)

// serveLinks makes the origin a shortener and a kit's host.
func (o *office) serveLinks() {
	o.site.HandleFunc("/to", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.FormValue("u"), http.StatusFound) })
	o.site.HandleFunc("/loop", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/loop", http.StatusFound) })
	o.site.HandleFunc("/meta", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<html><meta http-equiv="refresh" content="0;url=%s">`, r.FormValue("u"))
	})
	o.site.HandleFunc("/kit", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, kitPage) })
}

func TestCheckJudgesASavedPage(t *testing.T) {
	o := offlineOffice(t, "")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(kitPage)
	for _, test := range []struct {
		html, address string
		status        int
		text          string
	}{
		{kitPage, "https://" + blandName + "/", 1, `"action":"warn"`},
		{wide, blandName, 1, `{"kind":"page","text":"the page asks for a password ` + kitReason},
		{"<meta charset=shift_jis><title>えきねっと</title><input type=password>", blandName, 1, "eki-net.com"},
		{kitPage, "https://www.paypal.com/signin", 0, `"score":0,`},
		{"", blandName, 0, `"reasons":[]`},
		{`<meta http-equiv=refresh content="0;url=//bad.example">`, blandName, 1, "leads to bad.example: listed as phishing"},
	} {
		output, status := phishguard(t, "", "check", "--config", o.config, "--json", "--html", testkit.WriteFile(t, o.dir, "page.html", test.html), test.address)
		if status != test.status || !strings.Contains(output, test.text) {
			t.Errorf("%q at %s: status %d and %s", test.html, test.address, status, output)
		}
	}
	if output, status := phishguard(t, "", "check", "--config", o.config, "--html", o.dir+"/absent", blandName); status != 2 || o.upstream.Total() > 0 {
		t.Errorf("status %d and %s, after %d queries", status, output, o.upstream.Total())
	}
}

func TestCheckFollowsLinks(t *testing.T) {
	o := offlineOffice(t, "")
	o.serveLinks()
	via := func(path, next string) string { return o.urlOf(blandName, path+"?u="+url.QueryEscape(next)) }
	for _, test := range []struct {
		link   string
		status int
		text   string
	}{
		{via("/to", "/end"), 0, "-> " + o.urlOf(blandName, "/end")},
		{via("/to", via("/meta", o.urlOf("bad.web.example", "/"))), 1, "leads to bad.web.example: listed as phishing"},
		{"https://www.google.com/url?q=" + url.QueryEscape(via("/to", "/kit")), 1, kitReason},
		{via("/to", o.urlOf("inside.example", "/")), 2, "127.0.0.9 is not in proxy.allow_destinations"},
		{via("/to", "http://"+o.admin+"/metrics"), 2, "own listeners"},
		{o.urlOf(blandName, "/loop"), 2, "redirects more than 10 times"},
	} {
		if output, status := phishguard(t, "", "check", "--config", o.config, "--follow", test.link); status != test.status || !strings.Contains(output, test.text) {
			t.Errorf("status %d and %s, want %d and %s", status, output, test.status, test.text)
		}
	}
	if o.originHits.Load() != 1 || o.upstream.Queries("bad.web.example")+o.upstream.Queries("www.google.com") > 0 {
		t.Error("something was visited that was stopped, or that only wraps a link")
	}
}

func TestAKitsWarningIsRepeatedOnTheGatewaysOwnPage(t *testing.T) {
	o := offlineOffice(t, "")
	o.serveLinks()
	o.start()
	laptop, kit := o.device("127.0.0.1"), o.urlOf(blandName, "/kit")
	laptop.navigate(o.proxy, kit).expect(t, http.StatusForbidden, kitReason)
	laptop.navigate(o.pages, "http://"+o.pages+"/stopped?continue&url="+url.QueryEscape(kit)).expect(t, http.StatusOK, kitReason, "<form")
}

func TestAgeTipsABorderlineNameWithoutDelayingIt(t *testing.T) {
	const young, listed = "quietharbor.example", "quietharbour.example"
	o := offlineOffice(t, "")
	var shares [2]float64
	for i, name := range []string{young, listed} {
		var verdict struct{ Score float64 }
		output, _ := phishguard(t, "", "check", "--config", o.config, "--json", name)
		if err := json.Unmarshal([]byte(output), &verdict); err != nil {
			t.Fatal(output)
		}
		shares[i] = 1 - verdict.Score
	}
	var questions atomic.Int64
	answered := make(chan struct{})
	o.site.HandleFunc("/dns.json", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"version": "1.0", "services": [[["example"], [%q]]]}`, o.urlOf("registry.web.example", "/rdap/"))
	})
	o.site.HandleFunc("/rdap/domain/{name}", func(w http.ResponseWriter, r *http.Request) {
		questions.Add(1)
		select {
		case <-answered:
		case <-r.Context().Done():
		}
		w.Header().Set("Content-Type", "application/rdap+json")
		fmt.Fprintf(w, `{"objectClassName": "domain", "ldhName": %q, "events": [{"eventAction": "registration", "eventDate": %q}]}`,
			r.PathValue("name"), time.Now().Add(-73*time.Hour).Format(time.RFC3339))
	})
	testkit.WriteFile(t, o.dir, "new.txt", listed+"\n")
	o.configure(fmt.Sprintf(`lists: [{source: new.txt, category: new-domains}]
evidence: {rdap: true, rdap_bootstrap: %q}
policies: [{name: default, block_at: off, warn_at: %.9f}]`, o.urlOf("iana.web.example", "/dns.json"), max(shares[0], shares[1])/29))
	o.start()
	laptop := o.device("127.0.0.1")
	laptop.expectAnswers(map[string]string{young: siteAddress, listed: pageAddress})
	close(answered)
	testkit.Eventually(t, "the age to count", func() bool { return laptop.resolve(young) == pageAddress })
	testkit.Eventually(t, "the reason to be logged", func() bool { return strings.Contains(o.Log(), young+" was registered 3 days ago") })
	if questions.Load() != 1 {
		t.Errorf("the registry was asked %d times", questions.Load())
	}
}

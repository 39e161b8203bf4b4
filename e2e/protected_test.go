package e2e

import (
	"html"
	"net/http"
	"regexp"
	"testing"
)

var nextPage = regexp.MustCompile(`http-equiv="refresh" content="0; url=([^"]+)"`)

func TestTheHomePageSaysWhetherADeviceIsProtected(t *testing.T) {
	o := startOffice(t, "policies: [{name: trial, mode: monitor}]\nnetworks: [{clients: [127.0.0.2], policy: trial}]")
	laptop := o.device("127.0.0.1")
	// check does as a browser would whose every nth look-up comes to the gateway.
	check := func(origin string, nth int, want ...string) {
		t.Helper()
		first := laptop.navigate(o.pages, origin+"/").expect(t, http.StatusOK, "Checking")
		for i, probe := range probeImage.FindAllStringSubmatch(first.body, -1) {
			if (i+1)%nth == 0 {
				laptop.resolve(probe[1])
			}
		}
		laptop.navigate(o.pages, origin+html.UnescapeString(first.find(t, nextPage))).expect(t, http.StatusOK, want...)
	}
	byAddress := "http://" + o.pages
	check(home, 1, "This device is protected")
	check(byAddress, 2, "only partly protected", "a second DNS server")
	check(byAddress, 100, "is not protected", "Most likely:", "secure DNS")
	check(home, 100, "only partly protected") // this page's own name was looked up here

	laptop.navigate(o.pages, home+"/?checked=made-up").expect(t, http.StatusOK, "Checking")
	laptop.navigate(o.proxy, home+"/").expect(t, http.StatusOK, "This browser is protected")
	o.device("127.0.0.2").navigate(o.pages, home+"/").expect(t, http.StatusOK, "Nothing is stopped for this device")
}

package proxy

import (
	"net/http"
	"strings"
	"testing"
)

func TestThePageListenerOnlyRedirectsAForeignName(t *testing.T) {
	g := newRig(t, "")
	client := g.client(plainPages, false)
	for _, host := range []string{"warned.example", "listed.example", "shop.example"} {
		got := get(client, "http://"+host+"/continue", "Accept", "text/html").want(t, http.StatusSeeOther, "")
		if location := got.Header.Get("Location"); !strings.HasPrefix(location, "http://"+g.doors[plainPages]+"/") {
			t.Errorf("%s leads to %s", host, location)
		}
		get(client, "http://"+host+"/proxy.pac").want(t, http.StatusForbidden, "")
		get(client, "https://"+host+"/").want(t, 0, "access denied")
	}
	g.open(plainPages).connect("shop.example:443").want(t, http.StatusBadRequest, "")
	g.open(securePages).secure(g.trust(goodAddr)).get("/", "x").want(t, 0, "access denied")
	_ = g.open(securePages).send("SSH-2.0\r\n").expectEnd(t)
	if dials, lookups := g.contacts(); len(dials)+len(lookups) > 0 {
		t.Errorf("dialled %v and looked up %v", dials, lookups)
	}
}

func TestThePageListenersRelayAfterAContinue(t *testing.T) {
	g := newRig(t, "")
	g.serveWeb("10.0.0.5", g.mux)
	g.load(g.config("", "allow_destinations: [10.0.0.0/8]"))
	g.continueTo("warned.example")
	g.continueTo("listed.example")
	g.continueTo("inside.example")
	client := g.client(plainPages, true)
	get(client, "http://warned.example/a").want(t, http.StatusOK, "warned.example/a")
	get(client, "https://warned.example/a").want(t, http.StatusOK, "warned.example/a")
	get(client, "http://listed.example/").want(t, http.StatusForbidden, "")
	get(client, "https://listed.example/").want(t, 0, "access denied")
	get(client, "http://inside.example/").want(t, http.StatusForbidden, "private")
	get(client, "https://inside.example/").want(t, 0, "access denied")
	g.openFrom("127.0.0.3", plainPages).get("/", "warned.example").want(t, http.StatusForbidden, "")
	g.wantDials(goodAddr+":80", goodAddr+":443")
}

func TestThePageListenerShowsPagesInsideHTTPSWhereTheCAIsTrusted(t *testing.T) {
	g := newRig(t, "trusts_ca: true")
	client := g.client(plainPages, true)
	get(client, "https://warned.example/", "Accept", "text/html").want(t, http.StatusForbidden, "doubtful")
	get(client, "https://alias-of-warned.example.test/", "Accept", "text/html").want(t, http.StatusSeeOther, "")
	get(client, "https://phishguard.internal/proxy.pac").want(t, http.StatusOK, "FindProxyForURL")
	g.wantDials()
	g.continueTo("warned.example")
	if g.wasInspected(get(g.client(plainPages, true), "https://warned.example/").want(t, http.StatusOK, "origin")) {
		t.Error("the relay was inspected")
	}
}

func TestTheGatewaysOwnOrigin(t *testing.T) {
	g := newRig(t, "")
	for _, host := range []string{"phishguard.internal", g.doors[plainPages], "localhost"} {
		g.open(plainPages).get("/proxy.pac", host).want(t, http.StatusOK, g.doors[explicit])
	}
	g.open(explicit).get("http://phishguard.internal/proxy.pac", "x").want(t, http.StatusOK, "FindProxyForURL")
	g.open(explicit).get("/proxy.pac", g.doors[explicit]).want(t, http.StatusOK, "FindProxyForURL")
	g.redirected(goodAddr+":80").get("/proxy.pac", "phishguard.internal").want(t, http.StatusOK, "FindProxyForURL")
	g.connected("phishguard.internal:80").get("/proxy.pac", "phishguard.internal").want(t, http.StatusOK, "FindProxyForURL")
	g.open(explicit).connect("phishguard.internal:443").want(t, http.StatusForbidden, "plain HTTP")
	g.open(explicit).get("http://warn.phishguard.internal/", "x").want(t, http.StatusForbidden, "test name")
	g.continueTo("warn.phishguard.internal")
	if got := g.open(explicit).get("http://warn.phishguard.internal/", "x"); got.StatusCode/100 != 2 {
		t.Errorf("after a continue the test name gives %d", got.StatusCode)
	}
	g.wantDials()
}

package proxy

import (
	"net/http"
	"net/netip"
	"testing"
)

// The rig dials nothing but its own stand-ins, so none of these is sent a packet.
func TestTheGuardRefusesInternalDestinations(t *testing.T) {
	g := newRig(t, "allow: [inside.example, 0.0.0.0/0]")
	for _, host := range []string{
		"inside.example", "127.0.0.1", "0x7f.1", "2130706433", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.169.254",
		"100.64.0.1", "224.0.0.1", "255.255.255.255", "[::1]", "[::]", "[::ffff:10.0.0.1]", "[fd00::1]", "[fe80::1]", "[64:ff9b::a00:1]",
	} {
		g.open(explicit).get("http://"+host+"/", "x").want(t, http.StatusForbidden, "allow_destinations")
		g.open(explicit).connect(host+":443").want(t, http.StatusForbidden, "allow_destinations")
	}
	g.point("mapped.example", "::ffff:127.0.0.1")
	g.open(explicit).get("http://mapped.example/", "x").want(t, http.StatusForbidden, "allow_destinations")
	g.wantDials()
	g.open(explicit).get("http://mixed.example/", "x").want(t, http.StatusOK, "origin")
	g.wantDials(goodAddr + ":80")
}

func TestAllowedDestinationsExcludeTheDaemonItself(t *testing.T) {
	g := newRig(t, "")
	g.serveWeb("127.0.0.1", g.mux)
	cfg := g.config("", `allow_destinations: [0.0.0.0/0, "::/0"], connect_ports: [8053, 9053]`)
	cfg.Admin.Listen = append(cfg.Admin.Listen, netip.MustParseAddrPort("[::]:9053"))
	g.load(cfg)
	g.point("rebound.example", "127.0.0.1")
	for _, target := range append(g.doors[:], "127.0.0.1:8053", "0.0.0.0:8053", "[::]:8053", "rebound.example:8053", "127.9.9.9:9053", "[::1]:9053") {
		g.open(explicit).get("http://"+target+"/metrics", "x").want(t, http.StatusForbidden, "own listeners")
		g.open(explicit).connect(target).want(t, http.StatusForbidden, "")
	}
	g.wantDials()
	g.open(explicit).get("http://127.0.0.1/", "x").want(t, http.StatusOK, "origin")
}

func TestFeedsAreNeitherJudgedNorGuarded(t *testing.T) {
	g := newRig(t, "")
	g.serveWeb("10.0.0.5", g.mux)
	client := &http.Client{Transport: &http.Transport{DialContext: g.DialFeed}}
	for _, host := range []string{"listed.example", "inside.example", "10.0.0.5"} {
		get(client, "http://"+host+"/").want(t, http.StatusOK, "origin")
	}
	get(client, "http://missing.example/").want(t, 0, "no such host")
}

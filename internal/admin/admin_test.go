package admin

import (
	"log/slog"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.yaml.in/yaml/v3"

	"phishguard/internal/config"
	"phishguard/internal/events"
	"phishguard/internal/lan"
	"phishguard/internal/testkit"
	"phishguard/internal/testkit/judge"
)

func TestDescriptionHasEveryRouteAndNoOther(t *testing.T) {
	var description struct{ Paths map[string]map[string]any }
	if err := yaml.Unmarshal(apiDescription, &description); err != nil {
		t.Fatal(err)
	}
	for _, one := range new(Server).routes() {
		method := strings.ToLower(one.method)
		if description.Paths[one.path][method] == nil {
			t.Errorf("openapi.yaml lacks %s %s", one.method, one.path)
		}
		delete(description.Paths[one.path], method)
		if one.path != "/session" && (one.needs == anyone || method != "get" && one.needs != administrator) {
			t.Errorf("%s %s needs only the role %s", one.method, one.path, one.needs)
		}
	}
	for path, left := range description.Paths {
		if len(left) > 0 {
			t.Errorf("openapi.yaml has more under %s than the API has", path)
		}
	}
}

func TestAnAddressStandsForItsDevice(t *testing.T) {
	b, log := judge.New(t, "dns: {trusted_forwarders: [10.0.0.9]}"), slog.New(slog.DiscardHandler)
	s := New(Options{Engine: b.Engine, Events: events.NewRecorder(log, nil), LAN: &lan.View{}, Log: log})
	s.settings.Store(&settings{config: b.Config})
	for address, mac := range map[string]byte{"10.0.0.1": 1, "fd00::1": 1, "10.0.0.2": 2, "10.0.0.3": 2, "fd00::2": 2, "10.0.0.9": 9} {
		req := judge.Request(address, "news.example")
		req.Client.MAC = config.MAC{2, 0, 0, 0, 0, mac}
		s.options.Events.Record(events.DNS, req, b.Engine.Decide(req))
	}
	for device, want := range map[string]string{
		"10.0.0.1": "02:00:00:00:00:01", "fd00::1": "02:00:00:00:00:01",
		"10.0.0.2": "10.0.0.2", "fd00::2": "fd00::2", "10.0.0.9": "10.0.0.9", "10.0.0.77": "10.0.0.77",
	} {
		if o, err := s.overrideFor(&OverrideRequest{Action: "pause", Device: &device}); o.Device != want || err != nil {
			t.Errorf("%s is stored as %s, want %s (%v)", device, o.Device, want, err)
		}
	}
}

func TestThrottle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var limit throttle
		guesses := func(first string, addresses, each int) (tried int) {
			for from := netip.MustParseAddr(first); addresses > 0; from, addresses = from.Next(), addresses-1 {
				for range each {
					limit.attempt(from, func() bool { tried++; return false })
				}
			}
			return tried
		}
		fromOne := guesses("10.0.0.1", 1, 99)
		time.Sleep(time.Minute)
		aMinuteLater := guesses("10.0.0.1", 1, 99)
		time.Sleep(time.Hour)
		got := [4]int{fromOne, aMinuteLater, guesses("fd00::1", 999, 1), guesses("127.0.0.1", 99, 1)}
		if want := [4]int{5, 1, 50, 5}; got != want {
			t.Errorf("guesses from one address, a minute later, from many and from loopback: %v, want %v", got, want)
		}
	})
}

func TestTokensThatAnAdminWrote(t *testing.T) {
	const token = "a-token-of-my-very-own"
	for content, works := range map[string]bool{"\ufeff" + token + " \r\n": true, "short\n": false, token + "\n" + token: false} {
		hash, err := ensureToken(testkit.WriteFile(t, t.TempDir(), adminTokenFile, content))
		if hash.is(token) != works || (err == nil) != works || hash.is("") {
			t.Errorf("%q: %v", content, err)
		}
	}
}

package policy_test

import (
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"phishguard/policy"
)

const secretID = "k7f3q9x2m4v8b6n1z5c0"

func TestWhoGetsWhichPolicy(t *testing.T) {
	phone := netip.MustParseAddr("192.168.20.200")
	engine := policy.NewEngine(privateLAN{phone: {2, 0, 0, 0, 0, 1}})
	engine.Use(newSnapshot(t, `
policies: [{name: guest}, {name: kiosk}, {name: kid}, {name: roaming}]
networks:
  - {name: kiosks, clients: [192.168.20.128/25, "2001:db8:1::7"], policy: kiosk}
  - {name: guests, clients: [192.168.20.0/24, "2001:db8:1::/48"], policy: guest}
  - {name: kids, clients: ["02:00:00:00:00:01"], policy: kid}
  - {name: away, clients: ["id:`+secretID+`"], policy: roaming}
`))
	for _, test := range []struct {
		addr, id, policy string
		served           bool
	}{
		{"192.168.1.5", "", "default", true},
		{"192.168.20.5", "", "guest", true},
		{"::ffff:192.168.20.5", "", "guest", true},
		{"192.168.20.129", "", "kiosk", true},
		{"2001:db8:1::8", "", "guest", true},
		{"2001:db8:1::7", "", "kiosk", true},
		{"192.168.20.200", "", "kid", true},
		{"192.168.20.200", secretID, "roaming", true},
		{"192.168.20.5", "guessed", "guest", true},
		{"203.0.113.9", "", "default", false},
		{"203.0.113.9", "guessed", "default", false},
		{"203.0.113.9", secretID, "roaming", true},
	} {
		client, served := engine.Admit(netip.MustParseAddr(test.addr), test.id)
		if got := engine.PolicyFor(client).Name; got != test.policy || served != test.served {
			t.Errorf("%+v: got %s, served %v", test, got, served)
		}
	}
}

func TestSchedules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine := newEngine(t, `
timezone: Asia/Tokyo
policies: [{name: school}, {name: night}]
networks:
  - name: kids
    clients: [192.168.1.20]
    schedule:
      - {days: [mon, tue], from: "08:30", to: "15:00", policy: school}
      - {days: [sun], from: "22:00", to: "06:00", policy: night}
`)
		for _, step := range []struct{ at, want string }{ // 2 January 2000 was a Sunday
			{"02T05:00", "default"}, {"02T09:00", "default"}, {"02T22:00", "night"}, {"03T05:59", "night"}, {"03T06:00", "default"},
			{"03T08:30", "school"}, {"03T15:00", "default"}, {"03T23:00", "default"}, {"04T14:59", "school"}, {"05T09:00", "default"},
		} {
			at, err := time.Parse(time.RFC3339, "2000-01-"+step.at+":00+09:00")
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Until(at))
			if got := engine.PolicyFor(laptop).Name; got != step.want {
				t.Errorf("at %s: got %s, want %s", step.at, got, step.want)
			}
		}
	})
}

package policy_test

import (
	"fmt"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"phishguard/internal/config"
	"phishguard/policy"
)

const (
	warned    = "warn listed as phishing in rumours"
	continued = "allow the user chose to continue past a warning"
)

func TestContinueLiftsOneWarningForOneDevice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine := newEngine(t, listsOnly)
		for _, host := range []string{"rumoured.example", "bad.example"} {
			engine.Continue(laptop, ask(t, laptop, host).Host)
		}
		time.Sleep(59 * time.Minute)
		expectOutcomes(t, engine, laptop, map[string]string{
			"rumoured.example":                 continued,
			"https://rumoured.example/a":       continued,
			"www.rumoured.example":             warned,
			"bad.example":                      "block listed as phishing in phish",
			"rumoured.example tracker.example": "block leads to tracker.example, which is listed in ads",
		})
		expectOutcomes(t, engine, policy.Client{Addr: laptop.Addr.Next()}, map[string]string{"rumoured.example": warned})
		time.Sleep(time.Minute)
		expectOutcomes(t, engine, laptop, map[string]string{"rumoured.example": warned})
	})
}

func TestContinueFollowsTheDeviceAndThePolicy(t *testing.T) {
	engine := newEngine(t, listsOnly)
	overIPv4 := policy.Client{Addr: laptop.Addr, MAC: config.MAC{2, 0, 0, 0, 0, 1}}
	overIPv6 := policy.Client{Addr: netip.MustParseAddr("fd00::20"), MAC: overIPv4.MAC}
	nextTenant := policy.Client{Addr: laptop.Addr, MAC: config.MAC{2, 0, 0, 0, 0, 2}}
	engine.Continue(overIPv4, ask(t, laptop, "rumoured.example").Host)

	engine.Use(newSnapshot(t, listsOnly))
	expectOutcomes(t, engine, overIPv6, map[string]string{"rumoured.example": continued})
	expectOutcomes(t, engine, nextTenant, map[string]string{"rumoured.example": warned})

	engine.Use(newSnapshot(t, "policies: [{name: default, continue_for: off, block_at: off}]"))
	expectOutcomes(t, engine, overIPv4, map[string]string{"rumoured.example": warned})
}

func TestOneDeviceCannotPushOutAnothersContinue(t *testing.T) {
	engine := newEngine(t, listsOnly)
	host, noisy := ask(t, laptop, "rumoured.example").Host, policy.Client{Addr: laptop.Addr.Next()}
	engine.Continue(laptop, host)
	engine.Continue(noisy, host)
	for i := range 10000 {
		engine.Continue(noisy, ask(t, noisy, fmt.Sprintf("n%d.example", i)).Host)
	}
	if !engine.HasContinued(laptop, host) || engine.HasContinued(noisy, host) {
		t.Error("only the noisy device should have lost its oldest continue")
	}
}

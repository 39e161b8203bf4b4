package policy_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"phishguard/policy"
)

const listsOnly = "policies: [{name: default, warn_at: off, block_at: off}]\n"

func TestLists(t *testing.T) {
	expectOutcomes(t, newEngine(t, listsOnly), laptop, map[string]string{
		"shop.example":                   "allow",
		"a.tracker.example":              "block listed in ads",
		"both.example":                   "block listed as phishing in phish",
		"rumoured.example":               "warn listed as phishing in rumours",
		"rumoured.bad.example":           "block listed as phishing in phish",
		"www.google.com":                 "block listed in ads", // fame does not silence a list
		"http://203.0.113.66/":           "block listed as phishing in phish",
		"https://forms.example/d/evil":   "block a page that is listed as phishing in phish",
		"https://forms.example/d/other":  "allow",
		"nas.lan":                        "allow",
		"www.wikipedia.org 203.0.113.66": "allow",
		"forms.example":                  "allow",

		"shop.example cdn.example bad.example":          "block leads to bad.example, which is listed as phishing in phish",
		"shop.example cdn.example 203.0.113.66":         "block leads to 203.0.113.66, which is listed as phishing in phish",
		"shop.example ::ffff:203.0.113.66":              "block leads to ::ffff:203.0.113.66, which is listed as phishing in phish",
		"rumoured.example tracker.example 203.0.113.10": "block leads to tracker.example, which is listed in ads",
	})
}

func TestRules(t *testing.T) {
	engine := newEngine(t, `
policies:
  - name: default
    allow: [ok.zip, tie.example, bad.example, 203.0.113.66, "https://closed.example/open", "https://wiki.example/tie", `+lookalike+`]
    block: [zip, deep.ok.zip, tie.example, closed.example, 203.0.113.0/24, "https://wiki.example/tie", "https://wiki.example/p?id=1"]
`)
	expectOutcomes(t, engine, laptop, map[string]string{
		"files.zip":     "block blocked by the rule zip in policy default",
		"a.ok.zip":      "allow allowed by the rule ok.zip in policy default",
		"a.deep.ok.zip": "block blocked by the rule deep.ok.zip in policy default",
		"tie.example":   "block blocked by the rule tie.example in policy default",
		lookalike:       "allow allowed by the rule " + lookalike + " in policy default",

		"a.ok.zip tracker.example 203.0.113.1":     "allow allowed by the rule ok.zip in policy default",
		"shop.example bad.example tracker.example": "allow",
		"shop.example files.zip":                   "block leads to files.zip, which is blocked by the rule zip in policy default",
		"shop.example 203.0.113.66":                "allow",
		"shop.example 203.0.113.66 203.0.113.1":    "block leads to 203.0.113.1, which is blocked by the rule 203.0.113.0/24 in policy default",
	})
	for url, want := range map[string]policy.Action{
		"https://closed.example/open/a": policy.Allow, "https://closed.example/opened": policy.Block,
		"https://closed.example/open/../a": policy.Block, "https://wiki.example/tie": policy.Block,
		"https://wiki.example/p?id=1&x=2": policy.Block, "https://wiki.example/p?id=12": policy.Allow,
	} {
		if got := engine.Decide(ask(t, laptop, url)).Action; got != want {
			t.Errorf("%s: got %v, want %v", url, got, want)
		}
	}
}

func TestThresholds(t *testing.T) {
	for settings, want := range map[string]policy.Action{
		"warn_at: 0.01, block_at: 0.01":  policy.Block,
		"warn_at: 0.01, block_at: off":   policy.Warn,
		"warn_at: off, block_at: 0.01":   policy.Block,
		"warn_at: off, block_at: off":    policy.Allow,
		"warn_at: 1e-12, block_at: off":  policy.Allow,
		"warn_at: 0.01, block_at: 1e-12": policy.Warn,
	} {
		engine := newEngine(t, "policies: [{name: default, "+settings+"}]")
		if got := engine.Decide(ask(t, laptop, lookalike)).Action; got != want {
			t.Errorf("%s: got %v, want %v", settings, got, want)
		}
	}
}

func TestWhatIsNeverScored(t *testing.T) {
	engine := newEngine(t, "")
	mail := ask(t, laptop, lookalike)
	mail.Unscored = true
	for _, req := range []*policy.Request{
		mail, ask(t, laptop, "paypa1-login.lan"), ask(t, laptop, "http://paypa1-login.lan/signin"), ask(t, laptop, "wikipedia.org"),
		ask(t, laptop, "http://192.168.1.5/paypal/signin/verify.php"), ask(t, laptop, "wikipedia.org "+lookalike),
	} {
		if verdict := engine.Decide(req); verdict.Action != policy.Allow || verdict.Explain(req).Score != 0 {
			t.Errorf("%s: %v, %+v", req.Host, verdict.Action, verdict.Explain(req))
		}
	}
}

func TestRulesLeaveTheScore(t *testing.T) {
	req := ask(t, laptop, lookalike)
	plain := newEngine(t, "policies: [{name: default, warn_at: 0.01}]").Decide(req).Explain(req)
	if plain.Score < 0.99 || len(plain.Reasons) == 0 {
		t.Fatalf("got %+v", plain)
	}
	for _, key := range []string{"allow", "block"} {
		ruled := newEngine(t, "policies: [{name: default, "+key+": ["+lookalike+"]}]").Decide(req).Explain(req)
		if ruled.Score != plain.Score || ruled.Reasons[0].Kind != policy.KindRule {
			t.Errorf("with %s: %+v", key, ruled)
		}
	}
}

func TestMonitorModeLetsThroughWhatItJudges(t *testing.T) {
	verdict := newEngine(t, "policies: [{name: default, mode: monitor}]").Decide(ask(t, laptop, "bad.example"))
	if verdict.Action != policy.Allow || verdict.Judged != policy.Block || !verdict.IsThreat() {
		t.Errorf("got %+v", verdict)
	}
}

func TestAPolicyUsesOnlyItsLists(t *testing.T) {
	expectOutcomes(t, newEngine(t, "policies: [{name: default, lists: [phish]}]"), laptop, map[string]string{
		"tracker.example": "allow", "bad.example": "block listed as phishing in phish",
	})
}

func TestInspectionHelps(t *testing.T) {
	settings := newEngine(t, `policies: [{name: default, allow: [partner.example], block: ["https://en.wikipedia.org/wiki/X"]}]`).PolicyFor(laptop)
	for host, want := range map[string]bool{
		"unknown.example": true, "en.wikipedia.org": true, "de.wikipedia.org": false, "partner.example": false, "nas.lan": false,
		"203.0.113.9": true, "10.9.9.9": false, "[fd00::9]": false, "docs.google.com": true, "www.bing.com": false, "www.facebook.com": false,
		"eur01.safelinks.protection.outlook.com": true, "urldefense.com": true, "linkprotect.cudasvc.com": true,
		"l.facebook.com": true, "l.instagram.com": true, "out.reddit.com": true, "slack-redir.net": true,
	} {
		if got := settings.InspectionHelps(ask(t, laptop, host).Host); got != want {
			t.Errorf("%s: got %v", host, got)
		}
	}
}

// The reference is the plain reading of the rule: the longest covering entry decides, and a tie blocks.
func TestTheMostSpecificRuleWins(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	randomName := func() string {
		name := "example"
		for range random.IntN(4) {
			name = string(rune('a'+random.IntN(2))) + "." + name
		}
		return name
	}
	for range 30 {
		allow, block := []string{randomName(), randomName()}, []string{randomName(), randomName()}
		engine := newEngine(t, "policies: [{name: default, warn_at: off, block_at: off, allow: ["+
			strings.Join(allow, ",")+"], block: ["+strings.Join(block, ",")+"]}]")
		for range 20 {
			name := randomName()
			longest := func(entries []string) (length int) {
				for _, entry := range entries {
					if strings.HasSuffix("."+name, "."+entry) {
						length = max(length, len(entry))
					}
				}
				return length
			}
			want := longest(block) > 0 && longest(block) >= longest(allow)
			if got := engine.Decide(ask(t, laptop, name)).Action == policy.Block; got != want {
				t.Fatalf("%s under allow %v and block %v: blocked is %v", name, allow, block, got)
			}
		}
	}
}

func TestDecidingOnANameAllocatesNothing(t *testing.T) {
	engine := newEngine(t, "networks: [{name: office, clients: [192.168.1.0/24]}]")
	allowed, listed := ask(t, laptop, "www.shop.example cdn.example 203.0.113.5"), ask(t, laptop, "shop.example bad.example")
	text := make([]byte, 0, 256)
	allocations := testing.AllocsPerRun(100, func() {
		engine.Admit(laptop.Addr, "")
		engine.Decide(allowed)
		engine.Decide(listed).AppendReason(text, listed)
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

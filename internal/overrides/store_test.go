package overrides

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/testkit/judge"
)

const laptop, phone, guest = "192.168.1.20", "192.168.1.21", "192.168.9.9"

const settings = `
policies:
  - {name: default, block: [games.example, inner.casino.example], locked_block: [casino.example], allow: [help.casino.example]}
  - {name: guest}
networks: [{clients: [192.168.9.0/24], policy: guest}]`

func open(b *judge.Bench) *Store {
	s := NewStore(b.Engine, slog.New(slog.DiscardHandler))
	s.Open(b.Config.StateDir)
	return s
}

func set(t *testing.T, s *Store, o Override) Override {
	t.Helper()
	o, err := s.Set(o)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestWhoDecides(t *testing.T) {
	for _, c := range []struct {
		name, host string
		all        []Override
		want       string // for the laptop, the phone and the guest
	}{
		{"an allow beats a list", "www.bad.example", []Override{{Action: Allow, Target: "BAD.example."}}, "allow allow allow"},
		{"and the config", "games.example", []Override{{Action: Allow, Target: "games.example", Policy: "guest"}}, "block block allow"},
		{"device, then policy, then everyone", "a.news.example", []Override{
			{Action: Allow, Target: "a.news.example"}, {Action: Block, Target: "news.example", Policy: "default"}, {Action: Allow, Target: "example", Device: laptop},
		}, "allow block allow"},
		{"within a scope the more specific", "a.news.example", []Override{{Action: Allow, Target: "a.news.example"}, {Action: Block, Target: "news.example"}}, "allow allow allow"},
		{"the later replaces the earlier", "news.example", []Override{{Action: Block, Target: "news.example"}, {Action: Allow, Target: "https://news.example/"}}, "allow allow allow"},
		{"a range", "203.0.113.9", []Override{{Action: Block, Target: "203.0.113.0/24", Device: "::ffff:" + phone}}, "allow block allow"},
		{"a pause", "bad.example", []Override{{Action: Pause, Device: phone}}, "block allow block"},
		{"a lock holds", "inner.casino.example", []Override{{Action: Pause, Policy: "guest"}, {Action: Allow, Target: "example", Device: laptop}}, "block block block"},
		{"the config's own exception to it", "help.casino.example", []Override{{Action: Block, Target: "help.casino.example", Device: phone}}, "allow block allow"},
	} {
		b := judge.New(t, settings)
		s := open(b)
		for _, o := range c.all {
			set(t, s, o)
		}
		for _, when := range []string{"at once", "after a restart"} {
			if got := fmt.Sprint(b.Action(laptop, c.host), " ", b.Action(phone, c.host), " ", b.Action(guest, c.host)); got != c.want {
				t.Errorf("%s, %s: got %s, want %s", c.name, when, got, c.want)
			}
			b.Engine.UseOverrides(nil)
			open(b)
		}
	}
}

func TestDecidingWithOverridesAllocatesNothing(t *testing.T) {
	b := judge.New(t, settings)
	s := open(b)
	set(t, s, Override{Action: Allow, Target: "bad.example", Device: laptop})
	set(t, s, Override{Action: Pause})
	for _, host := range []string{"bad.example", "casino.example", "news.example"} {
		req := judge.Request(laptop, host)
		if count := testing.AllocsPerRun(10, func() { b.Engine.Decide(req) }); count > 0 {
			t.Errorf("%s: %v allocations", host, count)
		}
	}
}

func TestExpiry(t *testing.T) {
	b := judge.New(t, settings)
	synctest.Test(t, func(t *testing.T) {
		s := open(b)
		go s.Run(t.Context())
		set(t, s, Override{Action: Allow, Target: "bad.example", Until: time.Now().Add(time.Hour + time.Second)})
		time.Sleep(time.Hour)
		before := b.Action(laptop, "bad.example")
		time.Sleep(time.Second)
		synctest.Wait()
		if after := b.Action(laptop, "bad.example"); before != "allow" || after != "block" || len(s.InForce()) > 0 {
			t.Errorf("%s before its end and %s after, with %v in force", before, after, s.InForce())
		}
	})
}

func TestATimedOverrideOnlyShadowsEarlierOnes(t *testing.T) {
	b := judge.New(t, "")
	synctest.Test(t, func(t *testing.T) {
		s := open(b)
		go s.Run(t.Context())
		for i, step := range []struct {
			action      Action
			lasts, wait time.Duration
			want        string
		}{
			{Block, 0, 0, "block"}, {Allow, time.Hour, 0, "allow"}, {"", 0, time.Hour, "block"},
			{Block, 24 * time.Hour, 0, "block"}, {Allow, 0, 0, "allow"},
			{Block, 24 * time.Hour, 0, "block"}, {Allow, time.Hour, 0, "allow"}, {"", 0, time.Hour, "block"}, {"", 0, 23 * time.Hour, "allow"},
		} {
			o := Override{Action: step.action, Target: "news.example"}
			if step.lasts > 0 {
				o.Until = time.Now().Add(step.lasts)
			}
			if step.action != "" {
				set(t, s, o)
			}
			time.Sleep(step.wait)
			synctest.Wait()
			if got := b.Action(laptop, "news.example"); got != step.want || step.lasts+step.wait == 0 && len(s.InForce()) != 1 {
				t.Errorf("step %d: %s, want %s, under %v", i, got, step.want, s.InForce())
			}
		}
	})
}

func TestRefusals(t *testing.T) {
	s := open(judge.New(t, ""))
	for _, o := range []Override{
		{Action: Allow}, {Action: "deny", Target: "a.example"}, {Action: Pause, Target: "a.example"}, {Action: Block, Target: "a b"},
		{Action: Pause, Device: "192.168.1.0/24"}, {Action: Pause, Device: laptop, Policy: "default"}, {Action: Pause, Note: "two\nlines"},
	} {
		if _, err := s.Set(o); !errors.Is(err, ErrInvalid) {
			t.Errorf("%+v: %v", o, err)
		}
	}
}

func TestAChangeThatCannotBeSavedIsNotMade(t *testing.T) {
	for _, content := range []string{`{"version":1,"content":[{"id"`, `{"version":2,"content":{}}`, ""} {
		b := judge.New(t, "")
		path := filepath.Join(b.Config.StateDir, "overrides.json")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		s := open(b)
		_, err := s.Set(Override{Action: Allow, Target: "bad.example"})
		if kept, _ := os.ReadFile(path); err == nil || string(kept) != content || len(s.Problems()) != 1 || b.Action(laptop, "bad.example") != "block" {
			t.Errorf("on %q: %v, %q, and the file has %q", content, err, s.Problems(), kept)
		}
	}
}

func TestCopiesConvergeInAnyOrder(t *testing.T) {
	benches := []*judge.Bench{judge.New(t, ""), judge.New(t, ""), judge.New(t, "")}
	synctest.Test(t, func(t *testing.T) { // where the clock stands still, so that changes tie
		random := rand.New(rand.NewPCG(8, 8))
		stores := []*Store{open(benches[0]), open(benches[1]), open(benches[2])}
		for step := range 90 {
			s := stores[random.IntN(3)]
			if inForce := s.InForce(); step%3 == 0 && len(inForce) > 0 {
				_, _ = s.Remove(inForce[0].ID, "test")
			} else if step%3 == 1 {
				set(t, s, Override{Action: []Action{Allow, Block}[random.IntN(2)], Target: fmt.Sprint("n", random.IntN(6), ".example")})
			} else {
				s.Merge(stores[random.IntN(3)].Records())
			}
		}
		var states []string
		for _, s := range stores {
			for _, other := range stores {
				s.Merge(other.Records())
			}
			states = append(states, fmt.Sprint(slices.Sorted(func(yield func(string) bool) {
				for _, o := range s.Records() {
					yield(o.Change())
				}
			})))
		}
		if len(slices.Compact(slices.Clone(states))) != 1 || !strings.Contains(states[0], "removed") {
			t.Errorf("the copies are %q", states)
		}
	})
}

func TestExportLoadsAsConfig(t *testing.T) {
	s := open(judge.New(t, ""))
	for _, o := range []Override{
		{Action: Allow, Target: "partner.example", Note: "ticket #12: ${file:x}"}, {Action: Block, Target: "no"}, {Action: Block, Target: "2001:db8::/32"},
		{Action: Block, Target: "https://forms.example/a?b=c", Policy: "2024"}, {Action: Pause},
		{Action: Allow, Target: "brief.example", Until: time.Now().Add(time.Hour)}, {Action: Allow, Target: "hers.example", Device: laptop},
	} {
		set(t, s, o)
	}
	var text strings.Builder
	if err := Export(&text, s.InForce(), judge.New(t, "policies: [{name: kids, block: [partner.example, other.example], allow: [no]}]").Config.Policies); err != nil {
		t.Fatal(err)
	}
	if strings.Count(text.String(), "# In policy") != 1 || !strings.Contains(text.String(), "# In policy kids, remove partner.example from block") {
		t.Errorf("the one conflict is not named in\n%s", &text)
	}
	cfg, err := config.Parse(text.String())
	if err != nil {
		t.Fatalf("%v in\n%s", err, &text)
	}
	got := fmt.Sprint(cfg.Policies[0].Allow, cfg.Policies[1].Block, strings.Count(text.String(), "# Left out"))
	if got != "[partner.example] [2001:db8::/32 no https://forms.example/a?b=c] 3" {
		t.Errorf("got %s from\n%s", got, &text)
	}
}

package lookback

import (
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/testkit/judge"
)

const laptop, phone, guest = "192.168.1.20", "192.168.1.21", "192.168.9.9"

type rig struct {
	*History
	*judge.Bench
	raised []string
}

func newRig(t *testing.T, settings string) *rig {
	r := &rig{Bench: judge.New(t, "policies: [{name: guest}]\nnetworks: [{clients: [192.168.9.0/24], policy: guest}]\n"+settings)}
	r.restart()
	return r
}

func (r *rig) restart() {
	r.History = New(Options{DeviceName: func(netip.Addr, config.MAC) string { return "" }, Log: slog.New(slog.DiscardHandler), Raised: func(i Incident) {
		for _, v := range i.Visits {
			r.raised = append(r.raised, fmt.Sprint(i.Host, " page=", i.Page, " ", v.Client, " ", v.Summary()))
		}
	}})
	r.Configure(r.Config)
	r.UseLists(r.Lists)
}

func (r *rig) visit(client, host string, marks Marks) {
	req := judge.Request(client, host)
	r.Note(req.Client, req.Host, r.Engine.PolicyFor(req.Client), marks)
}

func (r *rig) list(entries ...string) string {
	r.raised = nil
	r.SetPhishing(entries...)
	r.UseLists(r.Lists)
	return strings.Join(r.raised, "\n")
}

func (r *rig) count(host string) int { return len(r.Visits(judge.Request(laptop, host).Host)) }

func TestIncidents(t *testing.T) {
	r := newRig(t, "")
	r.visit(laptop, "login.fresh.example", 0)
	r.visit(phone, "doubted.example", Warned)
	r.visit(phone, "dared.example", Warned|Continued)
	r.visit(phone, "dared.example", Connected)
	r.visit(laptop, "203.0.113.5", Connected)
	r.visit(laptop, "hacked.example", 0)
	r.visit(guest, "fresh.example", Connected)
	r.visit(laptop, "bad.example", 0) // listed already, and let through by a rule
	r.visit(laptop, "ads.example", 0)
	entries := []string{"bad.example", "fresh.example", "doubted.example", "dared.example", "203.0.113.5", "http://hacked.example/kit/"}
	want := `login.fresh.example page=false 192.168.1.20 looked up, and was not warned
doubted.example page=false 192.168.1.21 looked up, and was warned
dared.example page=false 192.168.1.21 connected, and continued past a warning
203.0.113.5 page=false 192.168.1.20 connected, and was not warned
hacked.example page=true 192.168.1.20 looked up, and was not warned`
	if got := r.list(entries...); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	if again := r.list(entries...); again != "" {
		t.Errorf("raised again: %s", again)
	}
	if got := r.list("hacked.example"); got != "hacked.example page=false 192.168.1.20 looked up, and was not warned" {
		t.Errorf("when the whole host follows its page: %q", got)
	}
	if _, found := r.Dismiss(r.Incidents()[0].ID); !found || len(r.Incidents()) != 5 {
		t.Errorf("after one is dismissed there are %d", len(r.Incidents()))
	}
	if files, _ := os.ReadDir(r.Config.StateDir); len(files) > 0 {
		t.Errorf("history reached the disk unasked: %v", files)
	}
}

func TestOnlyUnknownSitesAreKeptAndNotForLong(t *testing.T) {
	r := newRig(t, "")
	synctest.Test(t, func(t *testing.T) {
		go r.Run(t.Context())
		for _, host := range []string{"www.wikipedia.org", "nas.lan", "192.168.1.5", "old.example", "daily.example"} {
			r.visit(laptop, host, 0)
		}
		if hosts, _ := r.Hosts("default"); fmt.Sprint(hosts) != "[old.example daily.example]" {
			t.Errorf("kept: %v", hosts)
		}
		time.Sleep(48 * time.Hour)
		r.visit(laptop, "daily.example", 0)
		time.Sleep(25 * time.Hour)
		if r.count("old.example") != 0 || r.count("daily.example") != 1 {
			t.Errorf("after three days: %d and %d", r.count("old.example"), r.count("daily.example"))
		}
		r.Config.Policies[0].LookBack = 0
		if r.Configure(r.Config); r.count("example") != 0 {
			t.Error("switching look_back off left visits")
		}
	})
}

func TestMemoryIsBounded(t *testing.T) {
	r := newRig(t, "")
	for i := range 40000 {
		r.visit(laptop, fmt.Sprint("www.garden", i, ".example"), 0)
	}
	hosts, _ := r.Hosts("default")
	if len(hosts) < 12500 || len(hosts) > 13100 || r.count("garden39999.example") != 1 || r.count("garden0.example") != 0 {
		t.Errorf("1 MiB holds %d visits, or not the latest ones", len(hosts))
	}
	r.Config.LookBack.Memory = 64 << 10
	r.Configure(r.Config)
	if hosts, _ = r.Hosts("default"); len(hosts) > 768 || r.count("garden39999.example") != 1 {
		t.Errorf("64 KiB holds %d visits, or not the latest ones", len(hosts))
	}
}

func TestSavingWhenAsked(t *testing.T) {
	r := newRig(t, "look_back: {save: true}")
	r.visit(laptop, "first.example", 0)
	r.visit(laptop, "second.example", Connected)
	r.list("first.example")
	r.SetPhishing("first.example", "second.example")
	r.raised = nil
	r.restart()
	if got := fmt.Sprint(r.raised, len(r.Incidents())); got != "[second.example page=false 192.168.1.20 connected, and was not warned] 2" {
		t.Errorf("after a restart: %s", got)
	}
	r.Config.LookBack.Save = false
	r.Configure(r.Config)
	if files, _ := os.ReadDir(r.Config.StateDir); len(files) > 0 {
		t.Errorf("the file outlived the setting: %v", files)
	}
}

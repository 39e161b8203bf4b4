// Package doctor owns the checks of `phishguard doctor`. It reads the machine
// and asks the upstreams and feeds, and changes nothing.
package doctor

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/intercept"
	"phishguard/internal/lan"
	"phishguard/internal/pulse"
)

// patience is how long any one server gets.
const patience = 8 * time.Second

// Level is how bad a finding is.
type Level int

// The levels. With a failure, devices are unprotected or offline.
const (
	Fine Level = iota
	Warning
	Failure
)

// Finding is the result of one check. All but the fine ones say what to do.
type Finding struct {
	Level       Level
	Topic, Text string
}

func (f Finding) String() string {
	return fmt.Sprintf("%-4s  %-10s  %s", [...]string{"ok", "warn", "FAIL"}[f.Level], f.Topic, f.Text)
}

// Patient is what is examined.
type Patient struct {
	Config *config.Config
	// ListNotes are the problems of the local and saved lists.
	ListNotes []string
	// Built is a time that is certainly past.
	Built time.Time
}

// visit is one run of the checks.
type visit struct {
	Patient
	view    lan.View
	running bool
	report  func(Finding)
}

// Examine reports each finding as it is made.
func Examine(ctx context.Context, patient Patient, report func(Finding)) {
	v := &visit{Patient: patient, report: report}
	if err := v.view.Refresh(); err != nil {
		v.say(Warning, "interfaces", "%v; run this as root", err)
	}
	v.view.Name(v.Config.Intercept.Interfaces)
	completed := *v.Config
	intercept.Complete(&completed, v.view.Links())
	v.checkDaemon(ctx, &completed)
	v.checkPorts(&completed)
	v.checkUpstreams(&completed.DNS)
	v.checkClock(v.checkFeeds(ctx))
	if intercept.IsOn(v.Config) {
		v.checkInterfaces()
		v.checkForwarding()
		v.checkRules()
	}
}

func (v *visit) say(level Level, topic, format string, arguments ...any) {
	v.report(Finding{level, topic, fmt.Sprintf(format, arguments...)})
}

func (v *visit) checkDaemon(ctx context.Context, completed *config.Config) {
	health, answered := v.askHealth(ctx)
	v.running = answered || slices.ContainsFunc(socketsOf(completed), func(s socket) bool {
		holder, _ := s.holder()
		return holder.IsPhishguard()
	})
	if !v.running {
		v.say(Warning, "daemon", "not running; start it with `service phishguard start`, or `phishguard serve --config FILE`")
		return
	}
	v.say(Fine, "daemon", "running")
	for line := range strings.Lines(health) {
		if warning, found := strings.CutPrefix(strings.TrimSpace(line), "warning: "); found {
			v.say(Warning, "daemon", "%s", warning)
		}
	}
}

// askHealth returns what /healthz says, which is open to loopback alone.
func (v *visit) askHealth(ctx context.Context) (text string, answered bool) {
	for _, listener := range v.Config.Admin.Listen {
		if listener = pulse.Reachable(listener); !listener.Addr().IsLoopback() {
			continue
		}
		response, err := get(ctx, &http.Transport{}, "http://"+listener.String()+"/healthz", nil)
		if err != nil {
			continue
		}
		body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // what came is still worth showing
		_ = response.Body.Close()
		if strings.HasPrefix(string(body), "ok\n") {
			return string(body), true
		}
	}
	return "", false
}

// get follows no redirect, so a feed's key goes to its own host alone.
func get(ctx context.Context, transport *http.Transport, url string, headers []string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "phishguard")
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ":")
		request.Header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	client := http.Client{Transport: transport, Timeout: patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return client.Do(request)
}

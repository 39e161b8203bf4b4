package events

import (
	"context"
	"log/slog"
	"net/netip"
	"strings"
	"time"

	"phishguard/internal/config"
	"phishguard/policy"
)

// ActionContinue is the Action of an entry in which a user lifted a warning.
const ActionContinue = "continue"

// Entry is an event as people and other programs get it: the log's line, a row
// of an export, the matter of an alert.
type Entry struct {
	// ID is given by the logbook, and grows from each entry to the next.
	ID     int64     `json:"id,omitempty"`
	Time   time.Time `json:"time"`
	Action string    `json:"action"`
	Source string    `json:"source"`
	Client string    `json:"client"`
	MAC    string    `json:"mac,omitempty"`
	Device string    `json:"device,omitempty"`
	Host   string    `json:"host"`
	URL    string    `json:"url,omitempty"`
	Policy string    `json:"policy"`
	Mode   string    `json:"mode"`
	Threat bool      `json:"threat"`
	Score  float64   `json:"score"`
	Kind   string    `json:"kind,omitempty"`
	Reason string    `json:"reason,omitempty"`
	// Asker tells clients apart in memory where Client is masked. It is never written out.
	Asker netip.Addr `json:"-"`
}

// IsUrgent reports whether e is a threat, a warning or a continue.
func (e *Entry) IsUrgent() bool {
	return e.Threat || e.Action == policy.Warn.String() || e.Action == ActionContinue
}

// Mode says whether a verdict was carried out ("enforce"), or why not.
func Mode(verdict policy.Verdict) string {
	if verdict.Paused {
		return "paused"
	}
	return string(verdict.Policy.Mode)
}

// ReasonText joins reasons into one line.
func ReasonText(reasons []policy.Reason) string {
	texts := make([]string, len(reasons))
	for i, reason := range reasons {
		texts[i] = reason.Text
	}
	return strings.Join(texts, "; ")
}

func (r *Recorder) entryFor(event *Event) Entry {
	req, verdict := &event.Request, event.Verdict
	explanation := verdict.Explain(req)
	entry := Entry{
		Time: event.Time, Action: verdict.Judged.String(), Source: event.Source.String(), Host: req.Host.String(),
		Policy: verdict.Policy.Name, Mode: Mode(verdict), Threat: verdict.IsThreat(),
		Score: explanation.Score, Reason: ReasonText(explanation.Reasons), Asker: req.Client.Addr,
	}
	if event.continued {
		entry.Action = ActionContinue
	}
	if req.URL != nil {
		entry.URL = req.URL.WithoutQuery()
	}
	if len(explanation.Reasons) > 0 {
		entry.Kind = string(explanation.Reasons[0].Kind)
	}
	if r.masksClients.Load() {
		entry.Client = masked(req.Client.Addr).String()
		return entry
	}
	entry.Client, entry.Device = req.Client.Addr.String(), r.outlets.DeviceName(req.Client.Addr, req.Client.MAC)
	if req.Client.MAC != (config.MAC{}) {
		entry.MAC = req.Client.MAC.String()
	}
	return entry
}

func masked(addr netip.Addr) netip.Prefix {
	if addr.Is4() {
		return netip.PrefixFrom(addr, 24).Masked()
	}
	return netip.PrefixFrom(addr, 48).Masked()
}

// write hands an event to the outlets, and logs its one line.
func (r *Recorder) write(event *Event) {
	entry := r.entryFor(event)
	r.outlets.Take(entry)
	level := slog.LevelInfo
	if entry.IsUrgent() {
		level = slog.LevelWarn
	} else if event.Verdict.Judged == policy.Allow {
		level = slog.LevelDebug
	}
	if ctx := context.Background(); r.log.Enabled(ctx, level) {
		_ = r.log.Handler().Handle(ctx, entry.line(level)) // a log that cannot be written must not stop the gateway
	}
}

func (e *Entry) line(level slog.Level) slog.Record {
	line := slog.NewRecord(e.Time, level, "verdict", 0)
	add := func(key, text string) {
		if text != "" {
			line.AddAttrs(slog.String(key, text))
		}
	}
	add("action", e.Action)
	add("source", e.Source)
	add("client", e.Client)
	add("mac", e.MAC)
	add("device", e.Device)
	add("host", e.Host)
	add("url", e.URL)
	add("policy", e.Policy)
	add("mode", e.Mode)
	line.AddAttrs(slog.Bool("threat", e.Threat), slog.Float64("score", e.Score))
	add("kind", e.Kind)
	add("reason", e.Reason)
	return line
}

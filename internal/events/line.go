package events

import (
	"context"
	"log/slog"
	"strings"

	"phishguard/internal/config"
)

// write logs the one line of an event.
func (r *Recorder) write(event *Event) {
	ctx := context.Background()
	level, req, verdict := slog.LevelInfo, &event.Request, event.Verdict
	if isUrgent(verdict) {
		level = slog.LevelWarn
	}
	if !r.log.Enabled(ctx, level) {
		return
	}
	action := verdict.Judged.String()
	if event.continued {
		action = "continue"
	}
	line := slog.NewRecord(event.Time, level, "verdict", 0)
	line.AddAttrs(slog.String("action", action), slog.String("source", event.Source.String()),
		slog.String("client", req.Client.Addr.String()))
	if req.Client.MAC != (config.MAC{}) {
		line.AddAttrs(slog.String("mac", req.Client.MAC.String()))
	}
	line.AddAttrs(slog.String("host", req.Host.String()))
	if req.URL != nil {
		line.AddAttrs(slog.String("url", req.URL.WithoutQuery()))
	}
	explanation := verdict.Explain(req)
	texts := make([]string, len(explanation.Reasons))
	for i, reason := range explanation.Reasons {
		texts[i] = reason.Text
	}
	line.AddAttrs(slog.String("policy", verdict.Policy.Name), slog.String("mode", string(verdict.Policy.Mode)),
		slog.Bool("threat", verdict.IsThreat()), slog.Float64("score", explanation.Score))
	if len(texts) > 0 {
		line.AddAttrs(slog.String("kind", string(explanation.Reasons[0].Kind)), slog.String("reason", strings.Join(texts, "; ")))
	}
	_ = r.log.Handler().Handle(ctx, line) // a log that cannot be written must not stop the gateway
}

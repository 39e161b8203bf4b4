package gateway

import (
	"io"
	"log/slog"
	"math"

	"phishguard/internal/config"
)

// silent is above every level.
const silent slog.Level = math.MaxInt16

// daemonLog is a logger whose level and format follow reloads. It has a
// handler for each format, of which all but one are silent.
type daemonLog struct {
	*slog.Logger
	jsonLevel, textLevel slog.LevelVar
	out                  *spool
}

func newDaemonLog(w io.Writer) *daemonLog {
	l := &daemonLog{out: newSpool(w)}
	l.Logger = slog.New(slog.NewMultiHandler(
		slog.NewJSONHandler(l.out, &slog.HandlerOptions{Level: &l.jsonLevel}),
		slog.NewTextHandler(l.out, &slog.HandlerOptions{Level: &l.textLevel}),
	))
	l.textLevel.Set(silent)
	return l
}

func (l *daemonLog) configure(settings config.Log) {
	chosen, other := &l.jsonLevel, &l.textLevel
	if settings.Format == config.LogText {
		chosen, other = other, chosen
	}
	chosen.Set(settings.Level)
	other.Set(silent)
}

func (l *daemonLog) flush() { l.out.flush(logFlushTimeout) }

// Package health owns the warning that a part of the daemon keeps while
// something that it depends on is failing.
package health

import (
	"log/slog"
	"sync/atomic"
)

// Warning is one lasting trouble. The zero value is healthy.
type Warning struct{ text atomic.Pointer[string] }

// Update raises the warning as "what: err", or clears it if err is nil. It
// logs only the start of the trouble, however often a retry fails.
func (w *Warning) Update(log *slog.Logger, what string, err error) {
	if err == nil {
		w.text.Store(nil)
		return
	}
	text := what + ": " + err.Error()
	if w.text.Swap(&text) == nil {
		log.Warn(what, "error", err)
	}
}

// Problems returns the warning's text, or nothing.
func (w *Warning) Problems() []string {
	if text := w.text.Load(); text != nil {
		return []string{*text}
	}
	return nil
}

// Package audit owns the trail of what admins changed at run time.
package audit

import (
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"phishguard/internal/health"
)

const (
	fileName = "audit.v1.jsonl"
	// maxFileBytes holds about 1,500 changes. One older file is kept as well.
	maxFileBytes = 256 << 10
	olderSuffix  = ".1"
)

// Change is one thing that an admin did.
type Change struct {
	Time time.Time `json:"time"`
	By   string    `json:"by"`
	What string    `json:"what"`
}

// Trail appends changes to a file in the state folder, and to the daemon's log.
type Trail struct {
	log     *slog.Logger
	trouble health.Warning
	mutex   sync.Mutex // guards path and its files
	path    string
}

// NewTrail returns a trail that has a file once Open is called.
func NewTrail(log *slog.Logger) *Trail { return &Trail{log: log} }

// Open makes the trail use the file in stateDir.
func (t *Trail) Open(stateDir string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.path = filepath.Join(stateDir, fileName)
}

// Problems returns the trail's health warnings.
func (t *Trail) Problems() []string { return t.trouble.Problems() }

// Record notes a change that was made just now.
func (t *Trail) Record(by, what string) {
	t.log.Info("audit", "by", by, "what", what)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.trouble.Update(t.log, "the audit trail cannot be written", t.append(Change{time.Now(), by, what}))
}

func (t *Trail) append(change Change) error {
	if info, err := os.Stat(t.path); err == nil && info.Size() >= maxFileBytes {
		if err := os.Rename(t.path, t.path+olderSuffix); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(t.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(change), file.Sync(), file.Close())
}

// Latest returns up to limit changes, the latest first.
func (t *Trail) Latest(limit int) (changes []Change) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, path := range []string{t.path, t.path + olderSuffix} {
		content, _ := os.ReadFile(path) // either may not exist yet
		for _, line := range slices.Backward(strings.Split(string(content), "\n")) {
			if len(changes) == limit {
				return changes
			}
			var change Change
			if json.Unmarshal([]byte(line), &change) == nil {
				changes = append(changes, change)
			}
		}
	}
	return changes
}

// Package statefile owns how small files of run-time state reach the disk:
// whole or not at all, readable by the daemon alone, and with a version.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// maxBytes is far above what any bounded collection of the daemon's comes to.
const maxBytes = 256 << 20

// ErrDamaged is wrapped by Load's error for a file that no version wrote.
var ErrDamaged = errors.New("the file is damaged")

// Replace writes a file in one step. Once it returns, the content survives a
// power cut. Callers do not replace one path from two goroutines at once.
func Replace(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	draftPath := path + ".new"
	_ = os.Remove(draftPath) // left by a crash, perhaps with another mode
	draft, err := os.OpenFile(draftPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draftPath, path)
	}
	if err != nil {
		_ = os.Remove(draftPath)
		return err
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync() // not every system can sync a folder
		folder.Close()
	}
	return nil
}

type envelope[Content any] struct {
	Version int     `json:"version"`
	Content Content `json:"content"`
}

// Save replaces path with content as JSON.
func Save(path string, version int, content any) error {
	text, err := json.Marshal(envelope[any]{version, content})
	if err != nil {
		return err
	}
	return Replace(path, append(text, '\n'))
}

// Load reads what Save wrote. A file that does not exist gives the zero value.
func Load[Content any](path string, version int) (Content, error) {
	var none Content
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return none, nil
	} else if err != nil {
		return none, err
	}
	defer file.Close()
	var saved envelope[Content]
	err = json.NewDecoder(io.LimitReader(file, maxBytes)).Decode(&saved)
	switch {
	case saved.Version != version && saved.Version != 0:
		return none, fmt.Errorf("%s has format %d, and this phishguard reads %d; run the release that wrote it, or move it away", path, saved.Version, version)
	case err != nil || saved.Version == 0:
		return none, fmt.Errorf("%s: %w", path, ErrDamaged)
	}
	return saved.Content, nil
}

package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on input. Long runs of names belong in a list file.
const (
	maxFileSize = 1 << 20
	maxFiles    = 256
)

// includeField is the one key that is not part of Config.
var includeField = field{key: "include", typ: reflect.TypeFor[[]string]()}

// source is a file or an environment variable.
type source struct {
	name       string
	dir        string // what its relative paths start from
	isVariable bool
}

func (s *source) resolve(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.dir, path)
}

// readFile reads a config file and those that it includes, each only once.
func (l *loader) readFile(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return withoutPath(err)
	}
	isThisFile := func(other os.FileInfo) bool { return os.SameFile(info, other) }
	switch {
	case slices.ContainsFunc(l.reading, isThisFile):
		return errors.New("it includes itself")
	case slices.ContainsFunc(l.files, isThisFile):
		return nil
	case l.spent > maxExpandedSize:
		return errTooLarge
	case len(l.files) == maxFiles:
		return fmt.Errorf("there are more than %d files", maxFiles)
	}
	text, err := readText(path, maxFileSize)
	if err != nil {
		return err
	}
	l.files, l.reading = append(l.files, info), append(l.reading, info)
	l.readDocument(&source{name: path, dir: filepath.Dir(path)}, text)
	l.reading = l.reading[:len(l.reading)-1]
	return nil
}

// readText returns a file as UTF-8.
func readText(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, int64(limit)+1))
	if len(text) > limit {
		return nil, fmt.Errorf("it is larger than %d KiB", limit>>10)
	}
	return text, withoutPath(err)
}

// withoutPath drops the path from an error, for messages that name it already.
func withoutPath(err error) error {
	if pathErr, found := errors.AsType[*fs.PathError](err); found {
		return pathErr.Err
	}
	return err
}

func (l *loader) readDocument(from *source, text []byte) {
	l.spent += len(text)
	if root := l.parseYAML(from, string(text)); root != nil {
		l.collect(from.value(root), "", append(fieldsOf(configType), includeField))
	}
}

// collect files the keys of one section under their settings. A setting that
// two files give is refused: some admins expect the including file to win and
// others the included one, and either guess would silently drop a setting.
func (l *loader) collect(section value, sectionKey string, fields []field) {
	members, ok := l.members(section, sectionKey, fields)
	l.incomplete = l.incomplete || !ok
	var includes []value
	for _, m := range members {
		key := childKey(sectionKey, m.key)
		switch earlier := l.written[key]; {
		case key == includeField.key:
			includes = append(includes, m.value)
		case isMapping(m.typ):
			l.collect(m.value, key, fieldsOf(m.typ))
		case len(earlier) > 0 && !m.has(traitAdds):
			l.add(m.at, key, "is also set at %s; keep one of the two", earlier[0].at)
		default:
			l.written[key] = append(earlier, m.value)
		}
	}
	for _, patterns := range includes {
		l.include(patterns)
	}
}

func (l *loader) include(patterns value) {
	const key = "include"
	items, err := patterns.items()
	if err != nil {
		l.abandon(patterns.at, key, "%v", err)
	}
	for _, item := range items {
		pattern, err := item.text()
		if err != nil {
			l.abandon(item.at, key, "%v; write the path of a YAML file", err)
			continue
		}
		pattern = item.from.resolve(pattern)
		paths, err := matchFiles(pattern)
		if err != nil {
			l.abandon(item.at, key, "cannot search %q: %v; create the folder or correct the pattern", pattern, err)
		}
		for _, path := range paths {
			if err := l.readFile(path); err != nil {
				l.abandon(item.at, key, "cannot include %q: %v; correct or remove this entry", path, err)
			}
		}
	}
}

// matchFiles expands wildcards in the last part of a path. Unlike filepath.Glob
// it reports a missing folder, and passes over editors' hidden files.
func matchFiles(pattern string) ([]string, error) {
	dir, name := filepath.Dir(pattern), filepath.Base(pattern)
	if !strings.ContainsAny(name, "*?[") {
		return []string{pattern}, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, withoutPath(err)
	}
	var paths []string
	for _, entry := range entries {
		matched, err := filepath.Match(name, entry.Name())
		if err != nil {
			return nil, err
		}
		if matched && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, nil
}

// checkFile reports a file that the daemon will need and could not read.
func (l *loader) checkFile(key, path, shown string) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errors.New("it is not a file")
	default:
		var file *os.File
		if file, err = os.Open(path); err == nil {
			err = file.Close()
		}
	}
	if errors.Is(err, fs.ErrNotExist) && l.filesMayLack {
		l.note(key, "%s is not on this machine; the gateway needs it", shown)
	} else if err != nil {
		l.refuse(key, "cannot read %s: %v; correct the path or the file's permissions", shown, withoutPath(err))
	}
}

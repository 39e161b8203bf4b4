package logbook

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// segmentSuffix carries the version of the lines' format.
const segmentSuffix = ".v1.tsv"

// segment is one file of a class, named for the ID of its first entry.
type segment struct {
	path    string
	firstID int64
	// size is how much of the file is whole lines. A crash may have left more.
	size int64
}

func newSegment(dir, class string, lines []byte) segment {
	var first cells
	first.split(lines)
	id := first.number(columnID)
	return segment{path: filepath.Join(dir, fmt.Sprintf("%s-%019d%s", class, id, segmentSuffix)), firstID: id}
}

func (s segment) age() time.Duration { return time.Since(time.UnixMicro(s.firstID)) }

func (s *segment) append(lines []byte) error {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o750); err != nil {
		return err
	}
	file, err := os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err = file.Truncate(s.size); err == nil {
		_, err = file.WriteAt(lines, s.size)
	}
	if err = errors.Join(err, file.Close()); err == nil {
		s.size += int64(len(lines))
	} else if s.size == 0 {
		_ = s.remove() // or a full disk would gather an empty file at each try
	}
	return err
}

func (s segment) remove() error {
	if err := os.Remove(s.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// findSegments returns the files of a class, oldest first, and the last ID in them.
func findSegments(dir, class string) (segments []segment, lastID int64) {
	files, _ := os.ReadDir(dir) // the first write reports what is wrong with the folder
	for _, file := range files {
		id, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimPrefix(file.Name(), class+"-"), segmentSuffix), 10, 64)
		if err != nil || !strings.HasPrefix(file.Name(), class) {
			continue
		}
		if info, err := file.Info(); err == nil {
			segments = append(segments, segment{filepath.Join(dir, file.Name()), id, info.Size()})
		}
	}
	if len(segments) == 0 {
		return nil, 0
	}
	last := &segments[len(segments)-1]
	tail := last.readBefore(last.size, make([]byte, blockBytes))
	whole := tail[:bytes.LastIndexByte(tail, '\n')+1]
	last.size -= int64(len(tail) - len(whole))
	var final cells
	final.split(whole[bytes.LastIndexByte(whole[:max(len(whole)-1, 0)], '\n')+1:])
	return segments, max(last.firstID, final.number(columnID))
}

// readBefore fills block with what precedes end. A file that has gone gives nothing.
func (s segment) readBefore(end int64, block []byte) []byte {
	file, err := os.Open(s.path)
	if err != nil {
		return nil
	}
	defer file.Close()
	block = block[:min(int64(len(block)), end)]
	if _, err := file.ReadAt(block, end-int64(len(block))); err != nil {
		return nil
	}
	return block
}

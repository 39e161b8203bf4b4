package feeds

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

// A saved copy is a line with savedVersion, a line with a savedHeader in JSON,
// the feed's text as it came, and that text's SHA-256.
const savedVersion = "phishguard feed 1\n"

type savedHeader struct {
	// Source is a hash, since the address may hold a key.
	Source string `json:"source_sha256"`
	validators
}

var (
	errDamaged     = errors.New("it is damaged")
	errVersion     = errors.New("it is damaged, or from another version of phishguard")
	errOtherSource = errors.New("it is from another source")
)

func (o *origin) savedPath() string {
	return filepath.Join(o.cacheDir, "feeds", url.QueryEscape(o.Name)+".feed")
}

func (o *origin) sourceHash() string {
	sum := sha256.Sum256([]byte(o.Source))
	return hex.EncodeToString(sum[:])
}

// savedCopy is an open saved copy.
type savedCopy struct {
	*os.File
	header  savedHeader
	text    *io.SectionReader
	digest  digest
	savedAt time.Time
}

func (o *origin) openSaved() (*savedCopy, error) {
	file, err := os.Open(o.savedPath())
	if err != nil {
		return nil, err
	}
	saved := &savedCopy{File: file}
	if err = saved.readFrame(); err == nil && saved.header.Source != o.sourceHash() {
		err = errOtherSource
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return saved, nil
}

// readFrame reads what stands around the text.
func (c *savedCopy) readFrame() error {
	info, err := c.Stat()
	if err != nil {
		return err
	}
	lines := bufio.NewReaderSize(c.File, 16*maxValidatorBytes) // JSON may write a byte as six
	if version, _ := lines.ReadSlice('\n'); string(version) != savedVersion {
		return errVersion
	}
	header, err := lines.ReadSlice('\n')
	start, end := int64(len(savedVersion)+len(header)), info.Size()-sha256.Size
	if err != nil || end < start || json.Unmarshal(header, &c.header) != nil {
		return errDamaged
	}
	c.text, c.savedAt = io.NewSectionReader(c.File, start, end-start), info.ModTime()
	_, err = c.ReadAt(c.digest[:], end)
	return err
}

func (o *origin) readSaved() (edition, time.Time, error) {
	saved, err := o.openSaved()
	if err != nil {
		return edition{}, time.Time{}, err
	}
	defer saved.Close()
	e, err := o.read(saved.text)
	if err == nil && e.digest != saved.digest {
		err = errDamaged
	}
	if err != nil {
		return edition{}, time.Time{}, fmt.Errorf("%s: %w", saved.Name(), err)
	}
	e.validators = saved.header.validators
	return e, saved.savedAt, nil
}

// saver writes a download to disk as it arrives. It starts only at the first
// byte that differs from the saved copy, so an unchanged feed wears no flash.
// Its errors wait for commit: a full disk must not stop the download.
type saver struct {
	path   string
	header savedHeader

	old     *savedCopy // nil if there is none
	same    int64      // bytes so far that equal the old copy's
	scratch []byte

	draft  *os.File
	writer *bufio.Writer
	err    error
}

func (o *origin) newSaver(v validators) *saver {
	old, _ := o.openSaved() // one that cannot be read is replaced
	return &saver{path: o.savedPath(), header: savedHeader{o.sourceHash(), v}, old: old}
}

func (s *saver) Write(chunk []byte) (int, error) {
	if s.draft == nil && s.err == nil {
		if s.continuesOld(chunk) {
			s.same += int64(len(chunk))
			return len(chunk), nil
		}
		s.err = s.begin()
	}
	if s.err == nil {
		_, s.err = s.writer.Write(chunk)
	}
	return len(chunk), nil
}

func (s *saver) continuesOld(chunk []byte) bool {
	if s.old == nil {
		return false
	}
	s.scratch = append(s.scratch[:0], chunk...)
	n, _ := s.old.text.ReadAt(s.scratch, s.same)
	return n == len(chunk) && bytes.Equal(s.scratch, chunk)
}

// begin opens the draft and brings it up to where the download differs. The
// draft's name is fixed, so that power cuts leave at most one behind.
func (s *saver) begin() (err error) {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	if s.draft, err = os.OpenFile(s.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
		return err
	}
	s.writer = bufio.NewWriterSize(s.draft, 64<<10)
	_, _ = s.writer.WriteString(savedVersion) // a bufio.Writer repeats its error
	if err := json.NewEncoder(s.writer).Encode(s.header); err != nil || s.same == 0 {
		return err
	}
	_, err = io.Copy(s.writer, io.NewSectionReader(s.old.text, 0, s.same))
	return err
}

// commit makes the download the saved copy, and reports whether it had to write.
func (s *saver) commit(d digest) (written bool, err error) {
	if s.draft == nil && s.err == nil {
		if s.old != nil && s.old.digest == d && s.old.text.Size() == s.same {
			return false, nil
		}
		s.err = s.begin()
	}
	if s.err != nil {
		return false, s.err
	}
	_, err = s.writer.Write(d[:])
	if err = errors.Join(err, s.writer.Flush(), s.draft.Sync(), s.draft.Close()); err != nil {
		return false, err
	}
	s.closeOld() // Windows cannot replace an open file
	return true, os.Rename(s.draft.Name(), s.path)
}

func (s *saver) closeOld() {
	if s.old != nil {
		s.old.Close()
		s.old = nil
	}
}

// close drops whatever was not committed.
func (s *saver) close() {
	s.closeOld()
	if s.draft != nil {
		s.draft.Close()
		os.Remove(s.draft.Name())
	}
}

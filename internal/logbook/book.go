// Package logbook owns the log of verdicts after it leaves the recorder: its
// files, their caps, searching them, and the exports.
package logbook

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"phishguard/internal/config"
	"phishguard/internal/events"
	"phishguard/internal/health"
	"phishguard/policy"
)

const (
	// Batches spare a router's flash. Threats wait less, as a kill loses what waits.
	urgentInterval   = time.Second
	everydayInterval = 30 * time.Second
	batchBytes       = 32 << 10
	// maxPendingBytes is what each class keeps in memory while the disk is off, full or slow.
	maxPendingBytes = 256 << 10
)

// Each class has files of its own, so that ads cannot push threats out of the log.
const (
	urgent = iota
	everyday
	allowed
	classCount
)

var classNames = [classCount]string{"urgent", "everyday", "allowed"}

// series is the entries of one class: those on disk, and then those in memory.
type series struct {
	segments []segment // oldest first
	pending  []byte
	// discarded counts the bytes ever cut from the front of pending.
	discarded int64
	lastID    int64
}

// Book is the log of verdicts. It is safe for concurrent use.
type Book struct {
	log     *slog.Logger
	trouble health.Warning
	full    chan struct{}

	// writing is held through all changes on disk, and guards dir and settings.
	writing  sync.Mutex
	dir      string
	settings config.Log

	mutex  sync.Mutex // guards the rest, and is never held across I/O
	series [classCount]series
	lastID int64
}

// New returns a book that keeps its entries in memory until it is configured.
func New(log *slog.Logger, metrics prometheus.Registerer) *Book {
	b := &Book{log: log, full: make(chan struct{}, 1)}
	promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "phishguard_log_disk_bytes", Help: "The size of the log of verdicts on disk.",
	}, func() float64 {
		_, total := b.largest()
		return float64(total)
	})
	return b
}

// Dir returns the folder of the log.
func Dir(cfg *config.Config) string { return filepath.Join(cfg.CacheDir, "log") }

// Configure finds the files of cfg's log. Run applies their caps.
func (b *Book) Configure(cfg *config.Config) {
	b.writing.Lock()
	defer b.writing.Unlock()
	b.settings = cfg.Log
	if Dir(cfg) == b.dir {
		return
	}
	b.dir = Dir(cfg)
	for class, name := range classNames {
		segments, lastID := findSegments(b.dir, name)
		b.mutex.Lock()
		s := &b.series[class]
		s.segments, s.lastID, b.lastID = segments, max(s.lastID, lastID), max(b.lastID, lastID)
		b.mutex.Unlock()
	}
}

// Problems returns the book's health warnings.
func (b *Book) Problems() []string { return b.trouble.Problems() }

// Add gives entry its ID and appends it. It never waits for the disk.
func (b *Book) Add(entry *events.Entry) {
	class := everyday
	if entry.IsUrgent() {
		class = urgent
	} else if entry.Action == policy.Allow.String() {
		class = allowed
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	// An ID is the time in microseconds, but keeps growing when the clock is set back.
	entry.ID = max(entry.Time.UnixMicro(), b.lastID+1)
	s := &b.series[class]
	if len(s.pending) > maxPendingBytes {
		const cut = maxPendingBytes / 4
		s.discard(cut + bytes.IndexByte(s.pending[cut:], '\n') + 1)
	}
	before := len(s.pending)
	s.pending, s.lastID, b.lastID = appendLine(s.pending, entry), entry.ID, entry.ID
	if before/batchBytes != len(s.pending)/batchBytes {
		select {
		case b.full <- struct{}{}:
		default:
		}
	}
}

// discard never writes to the bytes that it leaves, as a search or a flush may be reading them.
func (s *series) discard(count int) {
	s.pending, s.discarded = s.pending[count:], s.discarded+int64(count)
}

// Run writes the entries in batches until ctx ends, and then writes the rest.
func (b *Book) Run(ctx context.Context) {
	urgentTicks, everydayTicks := time.Tick(urgentInterval), time.Tick(everydayInterval)
	for ctx.Err() == nil {
		classes := classCount
		select {
		case <-urgentTicks:
			classes = urgent + 1
		case <-everydayTicks:
		case <-b.full:
		case <-ctx.Done():
		}
		b.flush(classes)
	}
	b.flush(classCount)
}

// flush writes what is pending in the first so many classes, and applies the caps.
func (b *Book) flush(classes int) {
	b.writing.Lock()
	defer b.writing.Unlock()
	var err error
	for class := 0; class < classes && b.settings.MaxAge > 0; class++ {
		err = errors.Join(err, b.write(class))
	}
	b.prune()
	if err != nil || classes == classCount {
		b.trouble.Update(b.log, "the log cannot be written, so only the latest verdicts are kept, in memory", err)
	}
}

func (b *Book) write(class int) error {
	s := &b.series[class]
	b.mutex.Lock()
	lines, position := s.pending, s.discarded
	b.mutex.Unlock()
	for len(lines) > 0 {
		// Only the holder of writing changes segments.
		segments := slices.Clone(s.segments)
		if len(segments) == 0 || b.isComplete(segments[len(segments)-1]) {
			segments = append(segments, newSegment(b.dir, classNames[class], lines))
		}
		last := &segments[len(segments)-1]
		count := wholeLines(lines, b.segmentBytes()-last.size)
		if err := last.append(lines[:count]); err != nil {
			return err
		}
		lines, position = lines[count:], position+int64(count)
		b.mutex.Lock()
		s.segments = segments
		s.discard(int(max(position-s.discarded, 0)))
		b.mutex.Unlock()
	}
	return nil
}

// wholeLines returns the length of the fewest lines that fill room, or of all.
func wholeLines(lines []byte, room int64) int {
	last := int(min(room, int64(len(lines)))) - 1
	return last + bytes.IndexByte(lines[last:], '\n') + 1
}

// The caps take whole files, so each holds only a small part of the size or the age.
const segmentsPerCap = 16

func (b *Book) segmentBytes() int64 { return int64(b.settings.MaxSize) / segmentsPerCap }

func (b *Book) isComplete(s segment) bool {
	return s.size >= b.segmentBytes() || s.age() > time.Duration(b.settings.MaxAge)/segmentsPerCap
}

func (b *Book) prune() {
	for class := range b.series {
		s := &b.series[class]
		for len(s.segments) > 0 && (b.settings.MaxAge == 0 || s.segments[0].age() > time.Duration(b.settings.MaxAge)) {
			b.dropOldest(s)
		}
	}
	for s, total := b.largest(); total > int64(b.settings.MaxSize); s, total = b.largest() {
		b.dropOldest(s)
	}
}

// largest returns the class that takes the most room on disk, and the room that all take.
func (b *Book) largest() (largest *series, total int64) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	var most int64
	for class := range b.series {
		var size int64
		for _, one := range b.series[class].segments {
			size += one.size
		}
		if total += size; size > most {
			largest, most = &b.series[class], size
		}
	}
	return largest, total
}

func (b *Book) dropOldest(s *series) {
	b.mutex.Lock()
	oldest := s.segments[0]
	s.segments = s.segments[1:]
	b.mutex.Unlock()
	if err := oldest.remove(); err != nil {
		b.log.Warn("an old log file cannot be deleted", "error", err)
	}
}

// Package reports owns the false-alarm reports that people send from the block
// and warning pages, until an admin has dealt with them.
package reports

import (
	"crypto/rand"
	"log/slog"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"phishguard/internal/health"
	"phishguard/internal/statefile"
)

const (
	fileName    = "reports.json"
	fileVersion = 1
	// Past these bounds a report is refused, so that no one can push out another's.
	maxReports       = 200
	maxPerClient     = 10
	maxCommentLength = 300
)

// Report is one person's word that a stop was a mistake.
type Report struct {
	ID      string     `json:"id"`
	Time    time.Time  `json:"time"`
	Host    string     `json:"host"`
	URL     string     `json:"url,omitempty"`
	Action  string     `json:"action"`
	Reason  string     `json:"reason"`
	Policy  string     `json:"policy"`
	Client  netip.Addr `json:"client"`
	MAC     string     `json:"mac,omitempty"`
	Device  string     `json:"device,omitempty"`
	Comment string     `json:"comment,omitempty"`
}

// Inbox holds the open reports. It is safe for concurrent use.
type Inbox struct {
	log     *slog.Logger
	trouble health.Warning

	mutex sync.Mutex // guards the rest
	path  string
	open  []Report // the latest first
}

// NewInbox returns an empty inbox, which has a file once Open is called.
func NewInbox(log *slog.Logger) *Inbox { return &Inbox{log: log} }

// Open reads the reports saved in stateDir, unless it has already.
func (i *Inbox) Open(stateDir string) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if path := filepath.Join(stateDir, fileName); path != i.path {
		saved, err := statefile.Load[[]Report](path, fileVersion)
		i.trouble.Update(i.log, "the saved false-alarm reports cannot be read", err)
		i.path, i.open = path, saved
	}
}

// Problems returns the inbox's health warnings.
func (i *Inbox) Problems() []string { return i.trouble.Problems() }

// Add files a report, and returns it as filed. A client's second report of a
// host changes nothing. It returns false if there is no room.
func (i *Inbox) Add(report Report) (Report, bool) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	own := 0
	for _, other := range i.open {
		if other.Client == report.Client && other.Host == report.Host {
			return other, true
		} else if other.Client == report.Client {
			own++
		}
	}
	if own >= maxPerClient || len(i.open) >= maxReports {
		return report, false
	}
	comment := []rune(strings.Join(strings.FieldsFunc(report.Comment, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " "))
	report.ID, report.Time, report.Comment = strings.ToLower(rand.Text()[:12]), time.Now(), string(comment[:min(len(comment), maxCommentLength)])
	i.open = slices.Insert(i.open, 0, report)
	i.save()
	return report, true
}

// All returns the open reports, the latest first.
func (i *Inbox) All() []Report {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	return slices.Clone(i.open)
}

// Dismiss closes a report, and returns it.
func (i *Inbox) Dismiss(id string) (dismissed Report, found bool) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	index := slices.IndexFunc(i.open, func(r Report) bool { return r.ID == id })
	if index < 0 {
		return dismissed, false
	}
	dismissed, i.open = i.open[index], slices.Delete(i.open, index, index+1)
	i.save()
	return dismissed, true
}

func (i *Inbox) save() {
	i.trouble.Update(i.log, "false-alarm reports cannot be saved", statefile.Save(i.path, fileVersion, i.open))
}

// Package classifier judges whether a name or URL looks like phishing.
package classifier

import (
	_ "embed"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"sort"
	"strings"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

//go:embed phishguard.model
var embedded []byte

// Model is a linear model over hashed n-grams, with the well-known sites.
type Model struct{ data []byte }

// Embedded returns the model that ships in the binary.
func Embedded() *Model { return &Model{embedded} }

// Load reads a model file and refuses a damaged one.
func Load(path string) (*Model, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the model: %w", err)
	}
	if len(data) < 24+1<<16 || string(data[:4]) != "PGM0" || crc32.ChecksumIEEE(data[8:]) != binary.LittleEndian.Uint32(data[4:]) {
		return nil, fmt.Errorf("%s is damaged or is not a model: copy it again", path)
	}
	return &Model{data}, nil
}

func (m *Model) word(at int) uint32 { return binary.LittleEndian.Uint32(m.data[at:]) }

// Trained returns when the model was trained.
func (m *Model) Trained() time.Time { return time.Unix(int64(m.word(8)), 0) }

func (m *Model) has(kind uint32, n domain.Name) bool {
	for i := range len(n) {
		kind = (kind ^ uint32(n[i])) * 16777619
	}
	const start = 24 + 1<<16
	count := (len(m.data) - start) / 4
	i := sort.Search(count, func(i int) bool { return m.word(start+4*i) >= kind })
	return i < count && m.word(start+4*i) == kind
}

// WellKnown reports whether the name is on a popular site.
func (m *Model) WellKnown(n domain.Name) bool {
	site := n.Split().Site
	return site == "" || m.has(1000, site)
}

// Essential reports whether a list entry would take down a top host or a platform.
func (m *Model) Essential(n domain.Name, withSubdomains bool) bool {
	return m.has(2000, n) || withSubdomains && (m.has(3000, n) || n.Split().Site == "")
}

// Classifier is immutable and safe for concurrent use.
type Classifier struct {
	model   *Model
	protect []config.Protected
}

// Reason is one thing that raised a score.
type Reason struct {
	Text     string
	Imitates domain.Name
}

// New returns a classifier that also guards the protected names.
func New(m *Model, protect []config.Protected) *Classifier {
	return &Classifier{m, append([]config.Protected{{Name: "paypal.com"}}, protect...)}
}

// WellKnown reports whether the name is on a popular or protected site.
func (c *Classifier) WellKnown(n domain.Name) bool {
	for _, p := range c.protect {
		if n.Under(p.Name) {
			return true
		}
	}
	return c.model.WellKnown(n)
}

// HostsUserContent reports whether a well-known host's URLs still need judging.
func (c *Classifier) HostsUserContent(n domain.Name) bool {
	return n == "docs.google.com" || n == "sites.google.com" || n == "bit.ly"
}

// ScoreName returns 1 minus the share of honest sites that look as bad.
func (c *Classifier) ScoreName(n domain.Name) float64 {
	if c.WellKnown(n) {
		return 0
	}
	sum := 0
	for i := range len(n) {
		hash := uint32(77)
		for j := i; j < min(i+5, len(n)); j++ {
			hash = (hash ^ uint32(n[j])) * 16777619
			sum += int(int8(c.model.data[24+(hash*2654435761)>>16]))
		}
	}
	warn, block := float64(int32(c.model.word(12))), float64(int32(c.model.word(16)))
	return max(0, 1-math.Pow(10, -3-(float64(sum)-warn)/(block-warn)))
}

// ScoreURL scores a URL by its host.
func (c *Classifier) ScoreURL(u *weburl.URL) float64 { return c.ScoreName(u.Name) }

// ExplainName says why a name scores as it does.
func (c *Classifier) ExplainName(n domain.Name) []Reason {
	plain := strings.NewReplacer("1", "l", "0", "o").Replace(string(n))
	for _, p := range c.protect {
		if strings.Contains(plain, p.Name.Split().Label) {
			return []Reason{{"imitates " + string(p.Name), p.Name}}
		}
	}
	return []Reason{{Text: "the name resembles those of known phishing sites"}}
}

// ExplainURL says why a URL scores as it does.
func (c *Classifier) ExplainURL(u *weburl.URL) []Reason { return c.ExplainName(u.Name) }

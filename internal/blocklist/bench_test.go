package blocklist

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"phishguard/classifier"
	"phishguard/internal/config"
	"phishguard/internal/domain"
)

// madeUpList returns count random names in the given line format. A third are
// under country codes, which cost the most to check.
func madeUpList(line string, count int) []byte {
	random := rand.New(rand.NewPCG(7, 8))
	var text []byte
	label := make([]byte, 20)
	for range count {
		for i := range label {
			label[i] = byte('a' + random.IntN(26))
		}
		name := pick(random, "", "", "www.") + string(label[:8+random.IntN(12)]) + pick(random, ".com", ".com", ".net", ".xyz", ".de", ".co.uk")
		text = append(append(text, strings.ReplaceAll(line, "HOST", name)...), '\n')
	}
	return text
}

func heap() (live, allocated float64) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20), float64(stats.TotalAlloc) / (1 << 20)
}

func TestAMillionNamesFitTheMemoryBudget(t *testing.T) {
	text := madeUpList("0.0.0.0 HOST", 1_000_000)
	liveBefore, allocatedBefore := heap()
	list, err := Read(bytes.NewReader(text), config.List{}, fakeSites{})
	live, allocated := heap()
	if err != nil || list.Entries < 999_990 {
		t.Fatal(list, err)
	}
	runtime.KeepAlive(text)
	t.Logf("holds %.2f MiB, allocated %.2f MiB", live-liveBefore, allocated-allocatedBefore)
	if live-liveBefore > 9.5 || allocated-allocatedBefore > 10 {
		t.Error("over budget")
	}
}

func BenchmarkRead(b *testing.B) {
	for _, c := range []struct {
		name, line string
		count      int
		settings   config.List
	}{
		{"domains", "HOST", 1_000_000, config.List{}},
		{"phishing", "HOST", 1_000_000, phishing},
		{"hosts", "0.0.0.0 HOST", 1_000_000, config.List{}},
		{"adblock", "||HOST^", 1_000_000, config.List{}},
		{"rpz", "HOST CNAME .\n*.HOST CNAME .", 1_000_000, config.List{}},
		{"ten-million", "HOST", 10_000_000, config.List{}},
	} {
		b.Run(c.name, func(b *testing.B) {
			text, sites := madeUpList(c.line, c.count), classifier.Embedded()
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Read(bytes.NewReader(text), c.settings, sites); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkMatchName(b *testing.B) {
	text := string(madeUpList("HOST", 1_000_000))
	listed := strings.Fields(text)[:1<<16]
	var unlisted []string
	for _, name := range listed {
		unlisted = append(unlisted, strings.Replace(name, ".", "0.", 2))
	}
	var expressions strings.Builder
	for name := range strings.FieldsSeq(string(madeUpList("HOST", maxRegexps))) {
		fmt.Fprintf(&expressions, "/^%s[0-9]+\\./\n", strings.TrimPrefix(name, "www.")[:8])
	}
	plain, withExpressions := mustRead(b, text, config.List{}), mustRead(b, expressions.String(), config.List{})
	for _, c := range []struct {
		name  string
		group *Group
		names []string
	}{
		{"listed", groupOf(plain), listed},
		{"unlisted", groupOf(plain), unlisted},
		{"unlisted-1000-regexps", groupOf(plain, withExpressions), unlisted},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				c.group.MatchName(domain.Name(c.names[i%len(c.names)]))
			}
		})
	}
}

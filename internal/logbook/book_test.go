package logbook

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/events"
	"phishguard/internal/testkit"
)

var quiet = slog.New(slog.DiscardHandler)

func settings(t testing.TB, maxSize config.ByteSize) *config.Config {
	return &config.Config{CacheDir: t.TempDir(), Log: config.Log{MaxAge: config.Span(16 * time.Hour), MaxSize: maxSize}}
}

func open(cfg *config.Config) *Book {
	b := New(quiet, nil)
	b.Configure(cfg)
	return b
}

func (b *Book) note(action, host string) {
	b.Add(&events.Entry{Time: time.Now(), Action: action, Host: host, Client: "192.168.1.20"})
}

func hosts(t *testing.T, b *Book) (all []string) {
	for entry := range b.Search(t.Context(), Query{}) {
		all = append(all, entry.Host)
	}
	return all
}

func diskBytes(cfg *config.Config) (total int64) {
	files, _ := os.ReadDir(Dir(cfg))
	for _, file := range files {
		info, _ := file.Info()
		total += info.Size()
	}
	return total
}

func randomEntry(random *rand.Rand, at time.Time) events.Entry {
	client := random.IntN(30)
	e := events.Entry{
		Time: at, Action: []string{"block", "block", "block", "allow", "warn"}[random.IntN(5)], Source: "dns", Mode: "enforce", Policy: "default",
		Client: fmt.Sprint("192.168.1.", client), MAC: fmt.Sprintf("02:00:00:00:00:%02x", client), Device: fmt.Sprint("Laptop-Ü", client),
		Host: fmt.Sprint("cdn.site", random.IntN(50000), ".example"), Score: random.Float64(), Kind: "list", Reason: "listed in Advertising",
	}
	e.Threat = e.Action != "allow" && random.IntN(10) == 0
	return e
}

// plainlyMatches is the slow reference for a search.
func plainlyMatches(q Query, e events.Entry) bool {
	text := strings.ToLower(strings.Join([]string{e.Policy, e.Client, e.MAC, e.Device, e.Host, e.URL, e.Reason}, "\t"))
	return !slices.ContainsFunc(q.Words, func(word string) bool { return !strings.Contains(text, strings.ToLower(word)) }) &&
		(q.Action == "" || q.Action == e.Action) && (q.Threat == nil || *q.Threat == e.Threat) &&
		(q.Client == "" || q.Client == e.Client || q.Client == e.MAC || strings.EqualFold(q.Client, e.Device)) &&
		!e.Time.Before(q.Since) && e.ID > q.After && (q.Before == 0 || e.ID < q.Before)
}

func TestSearchEqualsAPlainOne(t *testing.T) {
	cfg, random := settings(t, 2<<20), rand.New(rand.NewPCG(3, 4))
	b, start := open(cfg), time.UnixMilli(time.Now().UnixMilli())
	var all []events.Entry
	for i := range 6000 {
		entry := randomEntry(random, start.Add(time.Duration(i/3)*time.Millisecond))
		b.Add(&entry)
		all = append(all, entry)
		if i%700 == 0 {
			if b.flush(classCount); i%1400 == 0 {
				b = open(cfg)
			}
		}
	}
	slices.Reverse(all)
	pick := func() events.Entry { return all[random.IntN(len(all))] }
	for range 60 {
		var q Query
		for range random.IntN(4) {
			[]func(){
				func() {
					q.Words = append(q.Words, []string{"SITE12", "advertising", "laptop-Ü1", "block", "dns", pick().Host}[random.IntN(6)])
				},
				func() { q.Action = pick().Action }, func() { q.Threat = new(random.IntN(2) == 0) },
				func() { q.Client = []string{pick().Client, pick().MAC, pick().Device}[random.IntN(3)] },
				func() { q.Since = pick().Time }, func() { q.After = pick().ID }, func() { q.Before = pick().ID },
			}[random.IntN(7)]()
		}
		want := slices.DeleteFunc(slices.Clone(all), func(e events.Entry) bool { return !plainlyMatches(q, e) })
		if got := slices.Collect(b.Search(t.Context(), q)); !slices.Equal(got, want) {
			t.Fatalf("%+v finds %d entries, want %d", q, len(got), len(want))
		}
	}
}

func TestFoldTouchesOnlyCapitals(t *testing.T) {
	for value := range 256 {
		want := byte(value)
		if 'A' <= want && want <= 'Z' {
			want += 'a' - 'A'
		}
		if got := fold(nil, slices.Repeat([]byte{byte(value)}, 9)); got[0] != want || got[8] != want {
			t.Errorf("%#x became %#x", value, got)
		}
	}
}

func TestAdsCannotPushThreatsOut(t *testing.T) {
	cfg := settings(t, 64<<10)
	b := open(cfg)
	b.note("warn", "threat.example")
	for i := range 10000 {
		if b.note("block", "ads.example"); i%1000 == 0 {
			b.flush(classCount)
		}
	}
	b.flush(classCount)
	if size := diskBytes(cfg); size > 64<<10 || size < 56<<10 || !slices.Contains(hosts(t, b), "threat.example") {
		t.Errorf("the log has %d bytes, or has lost its threat", size)
	}
}

func TestBatchesAndAge(t *testing.T) {
	cfg := settings(t, 1<<20)
	synctest.Test(t, func(t *testing.T) {
		b := open(cfg)
		go b.Run(t.Context())
		b.note("block", "ads.example")
		b.note("warn", "threat.example")
		for _, step := range []struct {
			wait time.Duration
			want string
		}{
			{0, "[]"}, {2 * time.Second, "[threat.example]"}, {time.Minute, "[threat.example ads.example]"},
			{15 * time.Hour, "[threat.example ads.example]"}, {time.Hour, "[]"},
		} {
			time.Sleep(step.wait)
			if got := fmt.Sprint(hosts(t, open(cfg))); got != step.want {
				t.Errorf("after %s more the disk has %s, want %s", step.wait, got, step.want)
			}
		}
	})
}

func TestATornLineIsDroppedAndTheClockMayGoBack(t *testing.T) {
	cfg := settings(t, 1<<20)
	b := open(cfg)
	b.note("block", "first.example")
	b.note("block", "torn.example")
	b.flush(classCount)
	if err := os.Truncate(b.series[everyday].segments[0].path, diskBytes(cfg)-6); err != nil {
		t.Fatal(err)
	}
	b = open(cfg)
	b.Add(&events.Entry{Time: time.Date(2016, 1, 1, 0, 0, 0, 0, time.UTC), Action: "block", Host: "a\tb\nc"})
	b.flush(classCount)
	if got := fmt.Sprintf("%q", hosts(t, open(cfg))); got != `["a b c" "first.example"]` {
		t.Error(got)
	}
}

func TestWithoutADiskTheLatestStayInMemory(t *testing.T) {
	off, broken := settings(t, 1<<20), settings(t, 1<<20)
	off.Log.MaxAge = 0
	testkit.WriteFile(t, broken.CacheDir, "log", "not a folder")
	for _, cfg := range []*config.Config{off, broken} {
		b := open(cfg)
		for i := range 20000 {
			b.note("block", fmt.Sprint(i))
		}
		b.flush(classCount)
		if all := hosts(t, b); all[0] != "19999" || len(all) > 5000 || diskBytes(cfg) > 0 || (len(b.Problems()) > 0) != (cfg == broken) {
			t.Errorf("%d entries from %s, %d bytes, %q", len(all), all[0], diskBytes(cfg), b.Problems())
		}
	}
}

func TestCSVHasNoFormulas(t *testing.T) {
	var text strings.Builder
	entry := events.Entry{Host: "-2.example", Device: `=HYPERLINK("x")`, Policy: " @a", Reason: "one; +two", URL: "http://a.example/x,y"}
	if err := WriteCSV(&text, slices.Values([]events.Entry{entry})); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	if got := strings.Join(rows[1][5:], "|"); err != nil || got != `'=HYPERLINK("x")|'-2.example|http://a.example/x,y|' @a||false|0||one;' +two` {
		t.Errorf("%s (%v)", got, err)
	}
}

func TestSyslog(t *testing.T) {
	entry := &events.Entry{Time: time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC), Action: "warn", Host: "line\nbreak"}
	for network, address := range map[string]string{"udp": testkit.FreeAddress(t), "tcp": testkit.FreeAddress(t), "unixgram": filepath.Join(t.TempDir(), "s")} {
		s := NewSyslog(quiet, nil)
		s.hostname = "gateway"
		s.Configure(config.Syslog{Network: network, Address: address})
		go s.Run(t.Context())
		got, want := "", `<28>1 2027-01-02T03:04:05.000Z gateway phishguard - verdict - {"time"`
		if network == "tcp" { // the server starts late, and still gets the entry
			s.Send(entry)
			testkit.Eventually(t, "a health warning", func() bool { return len(s.Problems()) > 0 })
			listener, err := net.Listen(network, address)
			if err != nil {
				t.Fatal(err)
			}
			defer listener.Close()
			conn, _ := listener.Accept()
			got, _ = bufio.NewReader(conn).ReadString('\n')
		} else if socket, err := net.ListenPacket(network, address); err != nil {
			testkit.Lacking(t, network+" sockets")
		} else {
			defer socket.Close()
			s.Send(entry)
			packet := make([]byte, 2048)
			length, _, _ := socket.ReadFrom(packet)
			got = string(packet[:length])
		}
		if network == "unixgram" {
			want = "<28>Jan  2 03:04:05 phishguard: {"
		}
		if !strings.HasPrefix(got, want) || !strings.Contains(got, `"host":"line\nbreak"`) {
			t.Errorf("%s: %s", network, got)
		}
	}
}

// Each search finds nothing, so it reads all of the million entries.
func BenchmarkSearchAMillion(b *testing.B) {
	book, random := open(settings(b, 1<<30)), rand.New(rand.NewPCG(5, 6))
	for i := range 1_000_000 {
		if book.Add(new(randomEntry(random, time.Now()))); i%1000 == 999 {
			book.flush(classCount)
		}
	}
	_, size := book.largest()
	for name, words := range map[string][]string{"an absent name": {"absent.example"}, "words that every line nearly matches": {"advertising", "enforce"}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for entry := range book.Search(b.Context(), Query{Words: words}) {
					b.Fatal(entry)
				}
			}
			b.ReportMetric(float64(size)/(1<<20), "MiB")
		})
	}
}

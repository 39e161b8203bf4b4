package alerts

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/events"
)

// mailbox stands in for the network. It answers with statuses in turn, 0 being a failure, and then with 200.
type mailbox struct {
	statuses []int
	times    []time.Duration
	got      []string
	start    time.Time
}

func (m *mailbox) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	m.times, m.got = append(m.times, time.Since(m.start)), append(m.got, r.Header.Get("Title")+r.Header.Get("X-Key")+"|"+string(body))
	answer := httptest.NewRecorder()
	if len(m.statuses) > 0 {
		if answer.Code, m.statuses = m.statuses[0], m.statuses[1:]; answer.Code == 0 {
			return nil, errors.New("no route")
		} else if answer.Code == http.StatusTooManyRequests {
			answer.Header().Set("Retry-After", "30")
		}
	}
	return answer.Result(), nil
}

func newSender(t *testing.T, settings string, statuses ...int) (*Sender, *mailbox) {
	cfg, err := config.Parse(`alerts: [{url: "https://hooks.example/secret-path", ` + settings + `}]`)
	if err != nil {
		t.Fatal(err)
	}
	s, m := NewSender(nil, slog.New(slog.DiscardHandler), nil), &mailbox{statuses: statuses, start: time.Now()}
	s.client.Transport = m
	s.Configure("east", cfg.Alerts)
	t.Cleanup(func() { s.Configure("", nil) })
	return s, m
}

func threat(client, host string) Alert {
	return ForEntry(&events.Entry{Action: "block", Mode: "enforce", Threat: true, Client: "10.0.0.0/24", Asker: netip.MustParseAddr(client), Device: "<!channel>", Host: host, Reason: "imitates bank.example"})
}

func TestFormats(t *testing.T) {
	for settings, want := range map[string]string{
		`headers: ["X-Key: k"]`: `k|{"id":`,
		"format: json":          `"kind":"threat"`,
		"format: slack":         `"text":"Blocked a threat: bad[.]example\n\u0026lt;!channel\u0026gt; (10.0.0.0/24): imitates bank[.]example\nGateway east"`,
		"format: ntfy":          "Blocked a threat: bad[.]example|<!channel> (10.0.0.0/24): imitates bank[.]example\nGateway east",
	} {
		synctest.Test(t, func(t *testing.T) {
			s, m := newSender(t, settings)
			s.Raise(threat("10.0.0.1", "bad.example"))
			if synctest.Wait(); len(m.got) != 1 || !strings.Contains(m.got[0], want) {
				t.Errorf("%s: got %q, want %q", settings, m.got, want)
			}
		})
	}
}

func TestRetries(t *testing.T) {
	for want, statuses := range map[string][]int{"[0s 1s 3s 33s] []": {0, 503, 429}, "[0s] [the webhook at hooks.example cannot be reached: it answered 404 Not Found]": {404}} {
		synctest.Test(t, func(t *testing.T) {
			s, m := newSender(t, "", statuses...)
			s.Raise(threat("10.0.0.1", "bad.example"))
			time.Sleep(2 * time.Hour)
			synctest.Wait()
			if got := fmt.Sprint(m.times, s.Problems()); got != want || m.got[0] != m.got[len(m.got)-1] {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
	synctest.Test(t, func(t *testing.T) {
		s, m := newSender(t, "", make([]int, 100)...)
		s.Raise(threat("10.0.0.1", "bad.example"))
		time.Sleep(5 * time.Hour)
		synctest.Wait()
		if last := m.times[len(m.times)-1]; last < time.Hour || last > time.Hour+slowest || strings.Contains(s.Problems()[0], "secret") {
			t.Errorf("the last try was after %s: %q", last, s.Problems())
		}
	})
}

func TestADroppedAlertCanBeRaisedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, m := newSender(t, "", http.StatusTooManyRequests)
		for i := range queueLength {
			s.Raise(threat(fmt.Sprint("10.0.0.", i), "bad.example"))
			synctest.Wait()
		}
		s.Raise(threat("10.0.0.200", "late.example"))
		time.Sleep(time.Minute)
		synctest.Wait()
		before := strings.Count(fmt.Sprint(m.got), `"host":"late.example"`)
		s.Raise(threat("10.0.0.200", "late.example"))
		synctest.Wait()
		if after := strings.Count(fmt.Sprint(m.got), `"host":"late.example"`); before != 0 || after != 1 {
			t.Errorf("sent %d times while the queue was full, and %d in all", before, after)
		}
	})
}

func TestRepeatsAndFloods(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, m := newSender(t, "events: [threat]")
		expect := func(what string, count int) {
			if synctest.Wait(); len(m.got) != count {
				t.Errorf("%s: %d alerts in all, want %d", what, len(m.got), count)
			}
		}
		s.Raise(ForStaleList("feed", "gone"))
		expect("an unwanted kind", 0)
		for range 50 {
			s.Raise(threat("10.0.0.1", "bad.example"))
		}
		expect("repeats", 1)
		for i := range 500 {
			s.Raise(threat("10.0.0.1", fmt.Sprint(i, ".example")))
		}
		s.Raise(threat("10.0.0.2", "bad.example"))
		expect("a flood, and another device", threatsPerClient+1)
		time.Sleep(repeatAfter)
		s.Raise(threat("10.0.0.1", "bad.example"))
		expect("an hour later", threatsPerClient+2)
	})
}

package feeds

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"phishguard/internal/blocklist"
	"phishguard/internal/config"
	"phishguard/internal/domain"
)

// secret stands in every test feed's address and headers.
const secret = "s3cr3t"

type fakeSites struct{}

func (fakeSites) WellKnown(n domain.Name) bool         { return n == "github.com" }
func (fakeSites) Essential(n domain.Name, _ bool) bool { return n == "github.com" }

// names returns a list of count names that start with prefix.
func names(prefix string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "%s%d.example\n", prefix, i)
	}
	return text.String()
}

func serving(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

func answering(status int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
	}
}

func blocked(lists []*blocklist.List, name domain.Name) bool {
	group := blocklist.NewGroup(lists)
	return group.MatchName(name).List != nil
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func localList(t *testing.T, name, text string) config.List {
	return config.List{Name: name, Source: writeFile(t, filepath.Join(t.TempDir(), "list.txt"), text), Refresh: time.Hour}
}

// rig is a Keeper with one feed on a loopback server, refreshed by hand.
type rig struct {
	*testing.T
	*Keeper
	cfg *config.Config
	log bytes.Buffer

	mu      sync.Mutex
	handler http.HandlerFunc
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		handler := r.handler
		r.mu.Unlock()
		handler(w, request)
	}))
	t.Cleanup(server.Close)
	r.cfg = &config.Config{CacheDir: t.TempDir(), Lists: []config.List{{
		Name: "feed", Source: server.URL + "/" + secret + "/list?key=" + secret, Headers: []string{"Auth-Key: " + secret},
		Category: config.CategoryPhishing, Refresh: time.Hour,
	}}}
	r.restart()
	t.Cleanup(r.checkNothingLeaked)
	return r
}

func (r *rig) restart() {
	r.Helper()
	r.Keeper = NewKeeper(Options{Log: slog.New(slog.NewTextHandler(&r.log, nil))})
	r.reload()
}

func (r *rig) reload() {
	r.Helper()
	if err := r.Apply(r.cfg, fakeSites{}); err != nil {
		r.Fatal(err)
	}
}

// refresh refreshes the feed from handler, and returns its problem.
func (r *rig) refresh(handler http.HandlerFunc) string {
	r.mu.Lock()
	r.handler = handler
	r.mu.Unlock()
	l := r.kept[0]
	r.settle(outcome{l, l.origin.refresh(context.Background(), r.transport, l.state)})
	return r.Statuses()[0].Problem
}

func (r *rig) mustRefresh(handler http.HandlerFunc) {
	r.Helper()
	if problem := r.refresh(handler); problem != "" {
		r.Fatal(problem)
	}
}

func (r *rig) wantEntries(want int) {
	r.Helper()
	if status := r.Statuses()[0]; status.Entries != want {
		r.Fatalf("got %+v, want %d entries", status, want)
	}
}

func (r *rig) savedPath() string { return r.kept[0].origin.savedPath() }

func (r *rig) checkNothingLeaked() {
	everything := []string{r.log.String(), fmt.Sprint(r.Statuses())}
	paths, _ := filepath.Glob(filepath.Join(r.cfg.CacheDir, "*", "*"))
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		everything = append(everything, path, string(content))
	}
	for _, text := range everything {
		if strings.Contains(text, secret) {
			r.Errorf("the key leaked: %.2000s", text)
		}
	}
}

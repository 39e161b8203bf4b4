package feeds

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"
)

// raw answers with exactly these bytes, and hangs up.
func raw(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, text)
			conn.Close()
		}
	}
}

func TestABadDownloadNeverReplacesAGoodCopy(t *testing.T) {
	good := names("good", 100)
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, names("new", 100))
	writer.Close()

	for name, c := range map[string]struct {
		handler http.HandlerFunc
		problem string
	}{
		"a web page":        {serving("<!doctype html>\n" + names("new", 100)), "web page"},
		"nothing":           {serving(""), "no entries"},
		"only comments":     {serving("# regenerating\n"), "no entries"},
		"a message":         {serving("Your key " + secret + " has expired\n"), "no line"},
		"mostly noise":      {serving(strings.Repeat("not a name\n", 200) + names("new", 100)), "most of its lines"},
		"half the lines":    {serving(names("good", 50)), "shrank from 100 entries to 50"},
		"most of the bytes": {serving(good[:len(good)-12]), "middle of a line"},
		"half a gzip file":  {serving(packed.String()[:packed.Len()/2]), "unexpected EOF"},
		"a short body":      {raw("HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n" + names("new", 100)), "cut off"},
		"a missing chunk":   {raw("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\na\r\na.example\n\r\n"), "cut off"},
		"no answer":         {raw(""), "EOF"},
		"an echo":           {raw("GET/" + secret + "\r\n\r\n"), "malformed"},
		"not found":         {answering(http.StatusNotFound), "404 Not Found; check"},
		"a part":            {answering(http.StatusPartialContent), "206"},
		"304 unasked":       {answering(http.StatusNotModified), "304"},
		"a redirect loop":   {answering(http.StatusFound, "Location", "/"+secret), "more than 10"},
		"a bad redirect":    {answering(http.StatusFound, "Location", "http://[/"+secret), "Location"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.cfg.Lists = append(r.cfg.Lists, localList(t, "other", "other.example"))
			r.reload()
			r.mustRefresh(serving(good))
			before := r.Lists()
			if problem := r.refresh(c.handler); !strings.Contains(problem, c.problem) {
				t.Errorf("the problem is %q, want %q in it", problem, c.problem)
			}
			if after := r.Lists(); after[0] != before[0] || after[1] != before[1] || r.Statuses()[1].Problem != "" {
				t.Error("a list changed")
			}
			if _, err := os.Stat(r.savedPath() + ".new"); err == nil {
				t.Error("a draft was left behind")
			}
			r.restart()
			r.wantEntries(100)
			r.mustRefresh(serving(names("new", 101)))
		})
	}
}

func TestAFeedThatStaysSmallIsAccepted(t *testing.T) {
	r := newRig(t)
	r.mustRefresh(serving(names("a", 100)))
	// Neither changing sizes nor a run that a good download broke is staying so.
	for _, size := range []int{60, 10, 60, 60, 100, 60, 61} {
		r.refresh(serving(names("a", size)))
		r.wantEntries(100)
	}
	r.mustRefresh(serving(names("a", 59)))
	r.restart()
	r.wantEntries(59)
	r.mustRefresh(serving(names("a", 50))) // an ordinary day's loss
}

func TestAFeedThatStopsInMidLineIsDoubtedForADay(t *testing.T) {
	r := newRig(t)
	r.mustRefresh(serving(names("a", 100)))
	cut := serving(strings.TrimSpace(names("a", 50)))
	for range 2 * shrinkSightings {
		r.refresh(cut)
		r.wantEntries(100)
	}
	r.kept[0].state.doubt.since = time.Now().Add(-cutPatience)
	r.mustRefresh(cut)
	r.wantEntries(50)
}

func TestRequestsAreConditional(t *testing.T) {
	const date = "Fri, 02 Jan 2026 03:04:05 GMT"
	r := newRig(t)
	r.mustRefresh(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("ETag", `"v1"`)
		w.Header().Set("Last-Modified", date)
		serving("a.example\n")(w, request)
	})
	unchanged := func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("If-None-Match") == `"v1"` && request.Header.Get("If-Modified-Since") == date {
			w.WriteHeader(http.StatusNotModified)
		}
	}
	r.mustRefresh(unchanged)
	longAgo := time.Now().Add(-48 * time.Hour)
	if err := os.Chtimes(r.savedPath(), longAgo, longAgo); err != nil {
		t.Fatal(err)
	}
	r.restart()
	r.mustRefresh(unchanged)
	r.restart()
	r.wantEntries(1)
	if age := time.Since(r.Statuses()[0].LastGood); age > time.Hour {
		t.Errorf("a confirmed copy is %v old after a restart", age)
	}
}

func TestHeadersStayWithTheirServer(t *testing.T) {
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var sent strings.Builder
		if _ = request.Header.Write(&sent); strings.Contains(sent.String(), secret) {
			t.Errorf("another server got %s", &sent)
		}
		serving("a.example\n")(w, request)
	}))
	defer mirror.Close()
	newRig(t).mustRefresh(func(w http.ResponseWriter, request *http.Request) {
		switch {
		case request.Header.Get("Auth-Key") != secret:
			w.WriteHeader(http.StatusUnauthorized)
		case request.URL.Path == "/moved":
			http.Redirect(w, request, mirror.URL, http.StatusFound)
		default:
			http.Redirect(w, request, "/moved?key="+secret, http.StatusFound)
		}
	})
}

func TestHTTPSIsVerifiedAndNeverDowngraded(t *testing.T) {
	r := newRig(t)
	server := httptest.NewTLSServer(answering(http.StatusFound, "Location", r.cfg.Lists[0].Source))
	defer server.Close()
	r.cfg.Lists[0].Source = server.URL + "/" + secret
	r.reload()
	if problem := r.refresh(serving("a.example\n")); !strings.Contains(problem, "certificate") {
		t.Errorf("with an unknown certificate: %q", problem)
	}
	r.transport = server.Client().Transport
	if problem := r.refresh(serving("a.example\n")); !strings.Contains(problem, "plain http") {
		t.Errorf("with a redirect to http: %q", problem)
	}
}

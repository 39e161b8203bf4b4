package routerbench

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"phishguard/bench/harness"
	"phishguard/internal/testkit/netlab"
)

// A page has scripts on several hosts, none of which was looked up before.
const (
	hostsPerPage, scriptsPerHost, scriptSize = 8, 5, 20 << 10
	// The first few pages of a browser also pay for its start.
	warmPages, timedPages = 2, 9
	pagePatience          = 30 * time.Second
)

// site is the one web server of the internet.
type site struct {
	pages atomic.Int64
	// loads takes the time of each page, as its browser measured it.
	loads chan float64
}

func startSite() (s *site, stop func(), err error) {
	s = &site{loads: make(chan float64, warmPages+timedPages)}
	plainListener, plainErr := netlab.Internet.Listen(":80")
	secureListener, err := netlab.Internet.Listen(":443")
	if err := errors.Join(plainErr, err); err != nil {
		return nil, nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	plain := &httptest.Server{Listener: plainListener, Config: &http.Server{Handler: s, ErrorLog: quiet}}
	secure := &httptest.Server{Listener: secureListener, Config: &http.Server{Handler: s, ErrorLog: quiet}, EnableHTTP2: true}
	plain.Start()
	secure.StartTLS()
	return s, func() { _, _ = plain.Config.Close(), secure.Config.Close() }, nil
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/endless":
		for chunk := make([]byte, 256<<10); ; {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	case "/script":
		fmt.Fprintf(w, "loaded++ //%*s", scriptSize, "")
	case "/page":
		if took, err := strconv.ParseFloat(r.FormValue("took"), 64); err == nil {
			select {
			case s.loads <- took:
			default: // enough were timed
			}
		}
		s.writePage(w)
	}
}

// writePage writes a page that goes on to the next only if all its scripts ran.
func (s *site) writePage(w io.Writer) {
	page := s.pages.Add(1)
	fmt.Fprintf(w, `<!doctype html><link rel="icon" href="data:,"><script>loaded = 0
onload = () => { if (loaded == %d) location = "https://www%d.shop.example/page?took=" + performance.now() }</script>`, hostsPerPage*scriptsPerHost, page)
	for i := range hostsPerPage * scriptsPerHost {
		fmt.Fprintf(w, `<script async src="https://static%d.shop.example/script?%d"></script>`, page*hostsPerPage+int64(i%hostsPerPage), i)
	}
}

// loadPages returns the median time that a fresh Chromium takes for a page.
func (s *site) loadPages(dir string) (milliseconds float64, err error) {
	profile, err := os.MkdirTemp(dir, "chromium")
	if err != nil {
		return 0, err
	}
	for len(s.loads) > 0 { // of the browser before
		<-s.loads
	}
	// In its namespaces the suite is always root, which Chromium's sandbox refuses.
	browser := exec.Command("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--ignore-certificate-errors", "--remote-debugging-port=0", "--user-data-dir="+profile, "https://shop.example/page")
	browser.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := browser.Start(); err != nil {
		return 0, err
	}
	defer func() { _, _ = syscall.Kill(-browser.Process.Pid, syscall.SIGKILL), browser.Wait() }()
	var times []float64
	for len(times) < warmPages+timedPages {
		select {
		case took := <-s.loads:
			times = append(times, took)
		case <-time.After(pagePatience):
			return 0, errors.New("a page did not load whole")
		}
	}
	return harness.Median(times[warmPages:]), nil
}

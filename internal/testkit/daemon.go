package testkit

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

var buildOnce = sync.OnceValues(func() (string, error) {
	path := filepath.Join(Root(), "bin", "test", "phishguard")
	if IsIsolated() {
		return path, nil // the test that made the namespace built it, with a network
	}
	build := exec.Command("go", "build", "-o", path, "./cmd/phishguard")
	build.Dir = Root()
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return path, nil
})

// Binary builds the daemon, once, and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := buildOnce()
	if err != nil {
		t.Fatalf("building the daemon: %v", err)
	}
	return path
}

var givenPorts sync.Map

// FreeAddress returns a loopback address that is free for TCP and UDP. Its port
// is below those that the kernel hands out, so it stays free.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range 1000 {
		address := fmt.Sprintf("127.0.0.1:%d", 10000+rand.IntN(22000))
		if _, given := givenPorts.LoadOrStore(address, true); given {
			continue
		}
		stream, err := net.Listen("tcp", address)
		if err != nil {
			continue
		}
		datagrams, err := net.ListenPacket("udp", address)
		stream.Close()
		if err == nil {
			datagrams.Close()
			return address
		}
	}
	t.Fatal("no port is free")
	return ""
}

// WriteFile writes a file into dir, in one step, and returns its path.
func WriteFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path+".new", []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
	return path
}

// Daemon is a running daemon, which is killed when the test ends.
type Daemon struct {
	*exec.Cmd
	t       testing.TB
	logPath string
	exited  chan struct{}
}

// StartDaemon runs `phishguard serve` on a config file, and waits until it
// serves. The config must replace the default upstreams and lists.
func StartDaemon(t testing.TB, configPath string) *Daemon {
	t.Helper()
	return StartCommand(t, exec.Command(Binary(t), "serve", "--config", configPath))
}

// StartCommand is StartDaemon for a command that the test has prepared.
func StartCommand(t testing.TB, command *exec.Cmd) *Daemon {
	t.Helper()
	d := &Daemon{Cmd: command, t: t, logPath: filepath.Join(t.TempDir(), "daemon.log"), exited: make(chan struct{})}
	log, err := os.Create(d.logPath)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	d.Stdout, d.Stderr = log, log
	if err := d.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { _ = d.Wait(); close(d.exited) }()
	t.Cleanup(func() {
		d.Signal(os.Kill)
		<-d.exited
		if t.Failed() {
			t.Logf("the daemon's log:\n%s", d.Log())
		}
	})
	Eventually(t, "the daemon to serve", func() bool { return d.hasExited() || len(d.Lines("msg", "serving")) > 0 })
	if d.hasExited() {
		t.Fatal("the daemon exited")
	}
	return d
}

func (d *Daemon) hasExited() bool {
	select {
	case <-d.exited:
		return true
	default:
		return false
	}
}

// Signal sends a signal, unless the daemon has exited.
func (d *Daemon) Signal(signal os.Signal) { _ = d.Process.Signal(signal) }

// Stop sends SIGTERM and returns the exit status.
func (d *Daemon) Stop() int {
	d.t.Helper()
	d.Signal(syscall.SIGTERM)
	Eventually(d.t, "the daemon to exit", d.hasExited)
	return d.ProcessState.ExitCode()
}

// Reload sends SIGHUP, waits for the outcome, and reports whether it was taken.
func (d *Daemon) Reload() bool {
	d.t.Helper()
	count := func() (taken, refused int) {
		return len(d.Lines("msg", "reloaded")), len(d.Lines("msg", "reload failed; nothing changed"))
	}
	takenBefore, refusedBefore := count()
	d.Signal(syscall.SIGHUP)
	var taken, refused int
	Eventually(d.t, "the reload", func() bool {
		taken, refused = count()
		return taken+refused > takenBefore+refusedBefore
	})
	return taken > takenBefore
}

// Log returns all that the daemon has printed.
func (d *Daemon) Log() string {
	text, _ := os.ReadFile(d.logPath)
	return string(text)
}

// Lines returns the JSON log lines that have all the given keys and values.
func (d *Daemon) Lines(keysAndValues ...string) (lines []map[string]any) {
	for text := range strings.Lines(d.Log()) {
		var line map[string]any
		matches := json.Unmarshal([]byte(text), &line) == nil
		for pair := range slices.Chunk(keysAndValues, 2) {
			matches = matches && fmt.Sprint(line[pair[0]]) == pair[1]
		}
		if matches {
			lines = append(lines, line)
		}
	}
	return lines
}

// AwaitLine waits for a log line as Lines matches it, and returns the first.
func (d *Daemon) AwaitLine(keysAndValues ...string) map[string]any {
	d.t.Helper()
	Eventually(d.t, fmt.Sprint("a log line with ", keysAndValues), func() bool { return len(d.Lines(keysAndValues...)) > 0 })
	return d.Lines(keysAndValues...)[0]
}

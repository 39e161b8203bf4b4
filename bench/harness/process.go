package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

const (
	// startPatience is more than the slowest peer takes to load its lists.
	startPatience = 2 * time.Minute
	readyPoll     = 5 * time.Millisecond
	mebibyte      = 1 << 20
)

// Process is a running server.
type Process struct {
	// StartTime is how long it took to become ready.
	StartTime time.Duration

	command *exec.Cmd
	logPath string
	exited  chan struct{}
}

// Installed reports whether a peer's program is there, and says so if it is not.
func Installed(program string) bool {
	_, err := exec.LookPath(program)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s is not installed, so it is left out\n", program)
	}
	return err == nil
}

// Start runs a server on some cores, such as ServerCore or "0,1", and waits
// until ready returns true. Its output goes to a file in Dir.
func (r *Rig) Start(cores string, ready func() bool, program string, arguments ...string) (*Process, error) {
	p := &Process{logPath: filepath.Join(r.Dir, filepath.Base(program)+".log"), exited: make(chan struct{})}
	log, err := os.Create(p.logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.command = exec.Command("taskset", append([]string{"-c", cores, program}, arguments...)...)
	p.command.Stdout, p.command.Stderr = log, log
	started := time.Now()
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	go func() { _ = p.command.Wait(); close(p.exited) }()
	for !ready() {
		select {
		case <-p.exited:
			return nil, fmt.Errorf("%s did not start:\n%s", program, p.Log())
		case <-time.After(readyPoll):
			if time.Since(started) > startPatience {
				p.Stop()
			}
		}
	}
	p.StartTime = time.Since(started)
	return p, nil
}

// Log returns what the server has printed.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.logPath) // Start made it
	return string(text)
}

// Reload sends SIGHUP.
func (p *Process) Reload() error { return p.command.Process.Signal(syscall.SIGHUP) }

// Stop kills the server.
func (p *Process) Stop() {
	_ = p.command.Process.Kill() // it may have ended already
	<-p.exited
}

// Usage is what a process has used.
type Usage struct {
	// CPU is the time spent in the process and in the kernel for it.
	CPU time.Duration
	// Resident and Peak are in MiB.
	Resident, Peak float64
}

// Usage returns what the server has used so far. It is zero once the server has ended.
func (p *Process) Usage() Usage { return usageOf(p.command.Process.Pid) }

// OwnUsage returns what the suite itself has used, which shows whether the load is the limit.
func OwnUsage() Usage { return usageOf(os.Getpid()) }

// ResetPeak makes Peak start again from what is resident now.
func (p *Process) ResetPeak() error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.command.Process.Pid), []byte("5"), 0)
}

func usageOf(id int) Usage {
	process, err := procfs.NewProc(id)
	if err != nil {
		return Usage{}
	}
	stat, _ := process.Stat()
	status, _ := process.NewStatus()
	return Usage{time.Duration(stat.CPUTime() * float64(time.Second)), float64(status.VmRSS) / mebibyte, float64(status.VmHWM) / mebibyte}
}

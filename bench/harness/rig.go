// Package harness owns what every benchmark suite needs: a network namespace,
// servers pinned to one core with the load on another, their memory and
// processor time, and the table of results.
package harness

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"time"
)

const (
	// ServerCore is where a server under test runs. The suite itself runs on loadCore.
	ServerCore = "0"
	loadCore   = "1"
	// dirVariable is set in the process that runs inside the namespace.
	dirVariable = "PHISHGUARD_BENCH_DIR"
)

// Suite measures, and prints its tables.
type Suite func(*Rig) error

// Rig is what a suite works with.
type Rig struct {
	// Dir is for scratch files, and is removed afterwards.
	Dir string
	// Phishguard is the daemon's binary.
	Phishguard string
	// Duration is the length of one measurement, and Rounds how often it is made.
	Duration time.Duration
	Rounds   int

	only *regexp.Regexp
}

// Wants reports whether -only selects a measurement, named as "server/load".
func (r *Rig) Wants(name string) bool { return r.only.MatchString(name) }

// Write writes a scratch file, and returns its path.
func (r *Rig) Write(name, content string) (string, error) {
	path := filepath.Join(r.Dir, name)
	return path, os.WriteFile(path, []byte(content), 0o644)
}

// Main runs the suites that the command line names, or all of them.
func Main(suites map[string]Suite) {
	rig := &Rig{Dir: os.Getenv(dirVariable), only: regexp.MustCompile("")}
	flag.DurationVar(&rig.Duration, "for", time.Second, "the length of one measurement")
	flag.IntVar(&rig.Rounds, "rounds", 3, "how often each is made; the median is shown")
	flag.StringVar(&rig.Phishguard, "binary", "", "a phishguard binary to measure, in place of a fresh build")
	flag.Func("only", "measure only where `REGEXP` matches server/load", func(text string) (err error) {
		rig.only, err = regexp.Compile(text)
		return err
	})
	flag.Parse()
	if err := rig.run(suites, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (r *Rig) run(suites map[string]Suite, names []string) error {
	known := slices.Sorted(maps.Keys(suites))
	if len(names) == 0 {
		names = known
	}
	for _, name := range names {
		if suites[name] == nil {
			return fmt.Errorf("there is no suite %q; choose from %v", name, known)
		}
	}
	if r.Rounds < 1 || r.Duration <= 0 {
		return errors.New("-rounds and -for must be above zero")
	}
	if r.Dir == "" {
		return r.enterNamespace()
	}
	r.Phishguard = cmp.Or(r.Phishguard, filepath.Join(r.Dir, "phishguard"))
	if err := Run("ip", "link", "set", "lo", "up"); err != nil {
		return err
	}
	for _, name := range names {
		if err := suites[name](r); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// enterNamespace builds the daemon and runs this program again. Every process
// that it starts ends with it, since it has a process namespace too.
func (r *Rig) enterNamespace() error {
	if runtime.GOOS != "linux" || runtime.NumCPU() < 2 {
		return errors.New("the benchmarks need Linux and two cores")
	}
	dir, err := os.MkdirTemp("", "phishguard-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if r.Phishguard == "" {
		if err := Run("env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-o", dir, "phishguard/cmd/phishguard"); err != nil {
			return err
		}
	}
	arguments := []string{"--net", "--pid", "--mount-proc", "--kill-child"}
	if os.Geteuid() != 0 {
		arguments = append(arguments, "--map-root-user")
	}
	inside := exec.Command("unshare", slices.Concat(arguments, []string{"taskset", "-c", loadCore}, os.Args)...)
	inside.Env, inside.Stdout, inside.Stderr = append(os.Environ(), dirVariable+"="+dir), os.Stdout, os.Stderr
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // stay to remove the folder
	// Some servers drop their privileges before they read their files.
	return errors.Join(os.Chmod(dir, 0o755), inside.Run())
}

// Run runs a program to its end.
func Run(program string, arguments ...string) error {
	if output, err := exec.Command(program, arguments...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

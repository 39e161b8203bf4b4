package testkit

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

const isolatedVariable = "PHISHGUARD_TEST_ISOLATED"

// IsIsolated reports whether this process is a test that Isolate started.
func IsIsolated() bool { return os.Getenv(isolatedVariable) != "" }

// Isolate runs a top-level test again, in network and mount namespaces of its
// own that have loopback and no route out. It returns true in there, and false
// outside, where the test then has nothing left to do. A test that needs Binary
// calls that first.
func Isolate(t *testing.T) bool {
	t.Helper()
	if IsIsolated() {
		Run(t, "ip", "link", "set", "lo", "up")
		return true
	}
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		Lacking(t, "root on Linux")
	}
	Program(t, "ip")
	again := exec.Command(Program(t, "unshare"), "--net", "--mount", os.Args[0], "-test.v", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	again.Env = append(os.Environ(), isolatedVariable+"=1")
	output, err := again.CombinedOutput()
	switch {
	case err != nil && !strings.Contains(string(output), "=== RUN"):
		Lacking(t, "network namespaces: "+string(output))
	case err != nil:
		t.Fatalf("%v in the namespace:\n%s", err, output)
	case !strings.Contains(string(output), "--- PASS: "+t.Name()+" "):
		t.Skipf("skipped in the namespace:\n%s", output)
	}
	return false
}

// UseResolver points the system resolver of an isolated test at address.
func UseResolver(t *testing.T, address string) {
	t.Helper()
	if !IsIsolated() {
		t.Fatal("UseResolver would change the machine's own resolver")
	}
	Run(t, "mount", "--bind", WriteFile(t, t.TempDir(), "resolv.conf", "nameserver "+address+"\n"), "/etc/resolv.conf")
	t.Cleanup(func() { Run(t, "umount", "/etc/resolv.conf") })
}

// Run runs a program that must succeed, and returns what it printed.
func Run(t testing.TB, program string, arguments ...string) string {
	t.Helper()
	output, err := exec.Command(Program(t, program), arguments...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(arguments, " "), err, output)
	}
	return string(output)
}

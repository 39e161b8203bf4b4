// Package testkit holds what the tests of several packages share: the checks
// for things that a plain machine may lack, and mock servers.
package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Lacking skips the test with a reason. Where PHISHGUARD_TEST_ALL is set, as
// it is in CI, nothing may be skipped, so the test fails.
func Lacking(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("PHISHGUARD_TEST_ALL") != "" {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// Root returns the top folder of the repository.
func Root() string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(thisFile), "..", "..")
}

// Data returns the path of a file or folder of the public data, which lives
// beside the repository in ../shared/data.
func Data(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", "data", name)
	if _, err := os.Stat(path); err != nil {
		Lacking(t, "../shared/data/"+name)
	}
	return path
}

// Program returns the path of an installed program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Lacking(t, "the program "+name)
	}
	return path
}

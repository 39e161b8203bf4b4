package classifier

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"phishguard/internal/testkit"
)

// scoreDigest sums up the exact scores of many made-up names and URLs.
func scoreDigest(t *testing.T) string {
	c, random, digest := New(Embedded(), protect("ourbank.example")), rand.New(rand.NewPCG(1, 2)), sha256.New()
	pick := func(options string) string {
		fields := strings.Fields(options)
		return fields[random.IntN(len(fields))]
	}
	const words = "login paypa1 garden wallet x7qz ourbamk 2024 pаypal verify shop a-b"
	for range 2000 {
		u := parseURL(t, pick(words)+pick(". - s")+pick(words)+"."+pick("com top pages.dev co.uk")+"/"+pick(words)+pick("/ .php?")+pick(words))
		fmt.Fprintln(digest, math.Float64bits(c.ScoreName(u.Name)), math.Float64bits(c.ScoreURL(u)))
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

func TestScoresAreTheSameOnEveryArchitecture(t *testing.T) {
	const emulated = "PHISHGUARD_TEST_EMULATED"
	if os.Getenv(emulated) != "" {
		t.Log("digest", scoreDigest(t))
		return
	}
	if os.Getenv("PHISHGUARD_TEST_ALL") == "" {
		t.Skip("this test compiles for three architectures; set PHISHGUARD_TEST_ALL=1")
	}
	want := "digest " + scoreDigest(t)
	for architecture, emulator := range map[string]string{"arm64": "aarch64", "arm": "arm", "mipsle": "mipsel"} {
		binary := filepath.Join(t.TempDir(), architecture)
		build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-o", binary)
		build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+architecture, "GOARM=7", "GOMIPS=softfloat")
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", architecture, err, output)
		}
		run := exec.CommandContext(t.Context(), testkit.Program(t, "qemu-"+emulator+"-static"), binary, "-test.v", "-test.run", t.Name())
		run.Env = append(os.Environ(), emulated+"=1")
		if output, err := run.CombinedOutput(); err != nil || !strings.Contains(string(output), want) {
			t.Errorf("%s: %v, want %s in\n%s", architecture, err, want, output)
		}
	}
}

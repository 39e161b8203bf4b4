package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"phishguard/internal/testkit"
)

func TestAnImportedConfigBlocksWhatItDidBefore(t *testing.T) {
	dir := t.TempDir()
	source := testkit.WriteFile(t, dir, "AdGuardHome.yaml", "user_rules: ['||ads.example^', '/^track[0-9]/']\ndhcp: {enabled: true}\n")
	run := func(arguments ...string) (string, int) {
		command := exec.Command(testkit.Binary(t), arguments...)
		command.Env = append(command.Environ(), "PHISHGUARD_STATE_DIR="+dir)
		output, _ := command.CombinedOutput()
		return string(output), command.ProcessState.ExitCode()
	}
	config := filepath.Join(dir, "etc", "phishguard.yaml")
	if output, status := run("import", source, "--out", config); status != 0 || !strings.Contains(output, "dhcp.enabled") {
		t.Fatalf("status %d: %s", status, output)
	}
	if info, err := os.Stat(config); err != nil || runtime.GOOS != "windows" && info.Mode()&0o007 != 0 {
		t.Errorf("every user can read the config, and so any key in it (%v)", err)
	}
	if output, _ := run("check", "--config", config, "--json", "www.ads.example", "track7.example"); strings.Count(output, `"action":"block"`) != 2 {
		t.Error(output)
	}
	testkit.WriteFile(t, dir, "etc/phishguard.yaml", "# edited since\n")
	if output, status := run("import", source, "--out", config); status == 0 || !strings.Contains(output, "--force") {
		t.Errorf("status %d: %s", status, output)
	}
}

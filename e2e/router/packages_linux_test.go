package router

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"phishguard/internal/testkit"
	"phishguard/internal/testkit/netlab"
)

// built returns a file of `make dist`.
func built(t *testing.T, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(testkit.Root(), "dist", pattern))
	if len(paths) != 1 {
		testkit.Lacking(t, "dist/"+pattern+", from make dist")
	}
	return paths[0]
}

func TestTheUnitIsValidAndConfined(t *testing.T) {
	testkit.Program(t, "systemd-analyze")
	unit, err := os.ReadFile(filepath.Join(testkit.Root(), "systemd", "phishguard.service"))
	if err != nil {
		t.Fatal(err)
	}
	// verify wants the program to exist.
	path := testkit.WriteFile(t, t.TempDir(), "phishguard.service", strings.ReplaceAll(string(unit), "/usr/bin/phishguard", "/bin/true"))
	if complaints := testkit.Run(t, "systemd-analyze", "verify", "--recursive-errors=no", path); complaints != "" {
		t.Error(complaints)
	}
	testkit.Run(t, "systemd-analyze", "security", "--offline=true", "--threshold=25", path)
}

func TestTheScriptsPassShellcheck(t *testing.T) {
	scripts, _ := filepath.Glob(filepath.Join(testkit.Root(), "packaging", "*", "p*"))
	testkit.Run(t, "shellcheck", append(scripts, filepath.Join(testkit.Root(), "packaging", "build.sh"))...)
}

func TestTheChecksumsCoverEveryFile(t *testing.T) {
	check := exec.Command(testkit.Program(t, "sha256sum"), "--check", built(t, "SHA256SUMS"))
	check.Dir = filepath.Join(testkit.Root(), "dist")
	if output, err := check.CombinedOutput(); err != nil || strings.Count(string(output), ": OK") != 4*3 {
		t.Errorf("%v: %s", err, output)
	}
}

// debianRoot lays a throwaway layer over the root that `make debian-root` has made.
func (l *lab) debianRoot(pristine string) string {
	layers, root := filepath.Join(l.dir, "layers"), filepath.Join(l.dir, "root")
	testkit.Run(l.t, "mkdir", layers, root)
	testkit.Run(l.t, "mount", "-t", "tmpfs", "tmpfs", layers)
	testkit.Run(l.t, "mkdir", layers+"/upper", layers+"/work")
	testkit.Run(l.t, "mount", "-t", "overlay", "-o", "lowerdir="+pristine+",upperdir="+layers+"/upper,workdir="+layers+"/work", "overlay", root)
	l.t.Cleanup(func() { testkit.Run(l.t, "umount", "--lazy", root, layers) })
	testkit.Run(l.t, "mount", "-t", "proc", "proc", root+"/proc")
	testkit.WriteFile(l.t, root, "etc/resolv.conf", "")
	return root
}

func TestTheDebianPackage(t *testing.T) {
	pristine := os.Getenv("PHISHGUARD_TEST_DEBIAN_ROOT")
	if _, err := os.Stat(filepath.Join(pristine, ".complete")); err != nil {
		testkit.Lacking(t, "the root that make debian-root makes")
	}
	deb := built(t, "*_"+runtime.GOARCH+".deb")
	l := newLab(t)
	if l == nil {
		return
	}
	root := l.debianRoot(pristine)
	inRoot := func(script string) string {
		t.Helper()
		output, status := l.run(router, "chroot", root, "env", "-i", "PATH=/usr/sbin:/usr/bin", "sh", "-ec", script)
		if status != 0 {
			t.Fatalf("%s:\n%s", script, output)
		}
		return output
	}
	// What the unit does, as far as that goes without systemd.
	start := func() {
		capabilities := l.capabilities()
		l.Daemon = testkit.StartCommand(t, router.Command("chroot", root, "env", "-i", "XDG_STATE_HOME=/var/lib",
			"setpriv", "--reuid=phishguard", "--regid=phishguard", "--clear-groups", "--no-new-privs",
			"--bounding-set="+capabilities, "--inh-caps="+capabilities, "--ambient-caps="+capabilities,
			"/usr/bin/phishguard", "serve", "--config", "/etc/phishguard/phishguard.yaml"))
	}
	testkit.Run(t, "cp", deb, root+"/first.deb")
	l.expectText(inRoot("dpkg -i /first.deb && test -L /etc/systemd/system/multi-user.target.wants/phishguard.service"), "sudo phishguard init")
	l.expect(inRoot("echo 'filters: []' >/old.yaml; phishguard import /old.yaml --out /imported.yaml 2>/dev/null; stat -c '%a %G' /imported.yaml"), "640 phishguard\n")
	l.feed.Store(new("bad.example\n"))
	inRoot(`phishguard init --interface br-lan
		sed -i 's/^dns:/&\n  upstreams: [` + netlab.Resolver4 + `]/' /etc/phishguard/phishguard.yaml
		echo 'lists: [{name: feed, source: "http://feeds.example/feed"}]' >>/etc/phishguard/phishguard.yaml`)
	start()
	l.awaitFiltered(laptop)
	l.expectFiltered(laptop, true)
	l.expectText(inRoot("phishguard doctor"), "in force on br-lan")

	const kept = "sha256sum /etc/phishguard/phishguard.yaml /var/lib/phishguard/admin.token /var/lib/phishguard/feeds/*"
	before := inRoot(kept)
	inRoot("dpkg-deb -R /first.deb /next && sed -i 's/^Version: /&1:/' /next/DEBIAN/control && dpkg-deb -Znone -b /next /next.deb && dpkg -i /next.deb")
	l.expectFiltered(laptop, true)
	l.Stop()
	l.feed.Store(nil)
	start()
	l.expect(inRoot(kept), before, "after an upgrade")
	l.expectFiltered(laptop, true)

	l.Signal(os.Kill)
	l.Stop()
	inRoot("dpkg --remove phishguard")
	l.expect(l.nft("list", "ruleset"), "", "after a crash and removal")
	l.expect(inRoot(kept), before, "after removal")
	l.expect(inRoot("dpkg --purge phishguard >/dev/null; find /etc /usr /var -xdev -name '*phishguard*'"), "", "after a purge")
}

// OpenWrt cannot run here, so its service runs against a stand-in for procd.
func TestTheOpenWrtPackage(t *testing.T) {
	root := t.TempDir()
	testkit.Run(t, "tar", "-xf", built(t, "*_mipsle.ipk"), "-C", root)
	members := testkit.Run(t, "tar", "-xvvf", root+"/data.tar.gz", "-C", root) + testkit.Run(t, "tar", "-xvvf", root+"/control.tar.gz", "-C", root)
	for path, mode := range map[string]string{
		"usr/bin/phishguard": "-rwxr-xr-x", "etc/init.d/phishguard": "-rwxr-xr-x", "postinst": "-rwxr-xr-x", "prerm": "-rwxr-xr-x", "control": "-rw-r--r--",
		"usr/share/nftables.d/chain-pre/input/50-phishguard.nft": "-rw-r--r--", "lib/upgrade/keep.d/phishguard": "-rw-r--r--",
	} {
		if !regexp.MustCompile(`(?m)^` + mode + ` 0/0 .* \./` + path + `$`).MatchString(members) {
			t.Errorf("want %s %s, owned by root, in:\n%s", mode, path, members)
		}
	}
	testkit.Run(t, "cmp", root+"/usr/bin/phishguard", built(t, "phishguard-linux-mipsle"))
	service := testkit.Run(t, "sh", "-ec", `
		for call in open_instance set_param close_instance; do eval "procd_$call() { echo $call \"\$@\"; }"; done
		. "$0/etc/init.d/phishguard"
		CONFIG=$0/missing; start_service || echo refused
		CONFIG=$0/control; start_service`, root)
	for _, want := range []string{"phishguard init\nrefused\nopen_instance\nset_param command /usr/bin/phishguard serve --config " + root, "respawn", "close_instance"} {
		if !strings.Contains(service, want) {
			t.Errorf("want %q in:\n%s", want, service)
		}
	}
}

var emulators = map[string]string{"arm64": "qemu-aarch64-static", "armv7": "qemu-arm-static", "mipsle": "qemu-mipsel-static"}

// madeUpInputs are names and URLs from the harmless to the blatant.
func madeUpInputs() string {
	random := rand.New(rand.NewPCG(7, 7))
	pick := func(words string) string { return strings.Fields(words)[random.IntN(len(strings.Fields(words)))] }
	var inputs strings.Builder
	for range 400 {
		name := pick("paypa1 netflix garden bäckerei x7k2q my-account tracking аpple") + pick("- . 24 -de-") + pick("login billing tools verify shop") +
			pick(".example .pages.dev .example.com .test")
		fmt.Fprintf(&inputs, "%s\nhttps://%[1]s/%s\n", name, pick("index.html wp-admin/signin.php?id=7 a/b/c docs/guide"))
	}
	return inputs.String() + "www.bad.example\nhttp://" + netlab.Listed4 + "/\nhttp://[" + netlab.Listed6 + "]/\n"
}

func TestEveryCPUGivesTheSameVerdicts(t *testing.T) {
	native := built(t, "phishguard-linux-"+runtime.GOARCH)
	for _, emulator := range emulators {
		testkit.Program(t, emulator)
	}
	l := newLab(t)
	if l == nil {
		return
	}
	l.write("dns: {listen: [':5335'], upstreams: [" + netlab.Resolver4 + "]}\nproxy: {listen: [':3128']}" + lists)
	verdicts := func(program ...string) (all []map[string]any) {
		command := router.Command(append(program, "check", "--config", l.config, "--json", "-")...)
		command.Stdin = strings.NewReader(madeUpInputs())
		output, _ := command.Output() // its status says that some were stopped
		l.must(json.Unmarshal([]byte("["+strings.ReplaceAll(strings.TrimSpace(string(output)), "\n", ",")+"]"), &all))
		return all
	}
	want, actions := verdicts(native), map[any]int{}
	for _, verdict := range want {
		actions[verdict["action"]]++
	}
	if t.Log(actions); actions["allow"] < 20 || actions["warn"]+actions["block"] < 20 {
		t.Fatalf("the inputs do not cover the verdicts: %v", actions)
	}
	for cpu, emulator := range emulators {
		program := []string{emulator, built(t, "phishguard-linux-"+cpu)}
		got := verdicts(program...)
		if len(got) != len(want) {
			t.Fatalf("%s gave %d verdicts for %d inputs", cpu, len(got), len(want))
		}
		for i := range want {
			// A CPU that fuses multiplication and addition rounds a little differently.
			if math.Abs(got[i]["score"].(float64)-want[i]["score"].(float64)) < 1e-5 {
				got[i]["score"] = want[i]["score"]
			}
			if !reflect.DeepEqual(got[i], want[i]) {
				t.Errorf("%s: got %v, want %v", cpu, got[i], want[i])
			}
		}
		l.Daemon = testkit.StartCommand(t, router.Command(append(program, "serve", "--config", l.config)...))
		l.expect(l.dig(laptop, "192.168.1.1", "-p", "5335", "bad.example"), blocked, cpu)
		l.expect(l.dig(laptop, "192.168.1.1", "-p", "5335", "shop.example"), netlab.Site4, cpu)
		l.expect(l.curl(laptop, "", "https://shop.example/", "--noproxy", "", "-x", "192.168.1.1:3128"), internet, cpu)
		l.expect(l.curl(laptop, "", "http://bad.example/", "--noproxy", "", "-x", "192.168.1.1:3128"), blockPage, cpu)
		l.Stop()
	}
}

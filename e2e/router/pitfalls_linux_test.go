package router

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/prometheus/procfs"

	"phishguard/internal/testkit"
	"phishguard/internal/testkit/netlab"
)

const withFeed = "dns: {upstreams: [" + netlab.Resolver4 + "]}\nlists: [{name: feed, source: 'http://feeds.example/feed', category: phishing, refresh: 2s}]\n" + interceptLANs

func (l *lab) awaitBlocked(name string) {
	l.t.Helper()
	testkit.Eventually(l.t, name+" to be blocked", func() bool { return l.dig(laptop, "192.168.1.1", name) == blocked })
}

func TestBootWithoutANetwork(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	testkit.UseResolver(t, "127.0.0.9") // the system's resolver is of no use to the daemon
	l.nft("add table inet mute; add chain inet mute out { type filter hook output priority 0; }; add rule inet mute out ip daddr 127.0.0.9 reject")
	l.feed.Store(new("bad.example\n"))
	l.write(withFeed)
	l.restart()
	l.awaitBlocked("bad.example")
	l.Stop()

	l.must(router.IP("route del default", "route del ::/0"))
	l.feed.Store(new("bad.example\nworse.example\n"))
	l.restart()
	l.expect(l.dig(laptop, "192.168.1.1", "bad.example"), blocked, "from the saved list")
	l.expect(l.dig(laptop, "192.168.1.1", "nas.lan"), "192.168.1.5", "the LAN's names")
	testkit.Eventually(t, "a failed download", func() bool { return strings.Contains(l.curl(router, "", "http://127.0.0.1:8053/healthz"), "list feed") })

	l.must(router.IP("route add default via 192.168.0.1"))
	l.awaitBlocked("worse.example")
}

func TestAHeldPortIsNamed(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.write("dns: {listen: ['192.168.1.1:53'], upstreams: [" + netlab.Resolver4 + "]}" + lists + interceptLANs)
	for _, command := range []string{"serve", "doctor"} {
		output, status := l.phishguard(command)
		if l.expectText(output, "dnsmasq (process ", "port=0"); status == 0 {
			t.Errorf("%s exited with 0", command)
		}
	}
	l.expect(l.nft("list", "ruleset"), "")
	l.expect(l.dig(laptop, "192.168.1.1", "nas.lan"), "192.168.1.5", "dnsmasq")

	// Under its unit the daemon cannot see other users' processes.
	l.background(router.Command("setpriv", "--reuid=nobody", "dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--port=5353"))
	testkit.Eventually(t, "another user's resolver", func() bool { return l.dig(router, "127.0.0.1", "-p", "5353", "localhost") != refused })
	l.write("dns: {listen: ['127.0.0.1:5353'], upstreams: [" + netlab.Resolver4 + "]}" + lists)
	output, _ := l.serveCommand().CombinedOutput()
	l.expectText(string(output), "a program of the user nobody holds it")
}

func TestAnAddressThatComesUpLater(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.write("dns: {listen: ['192.168.1.2:5353', '[2001:db8:1::2]:5353'], upstreams: [" + netlab.Resolver4 + "]}" + lists)
	l.restart()
	output, _ := l.phishguard("doctor")
	l.expectText(output, "no interface has 192.168.1.2")
	l.must(router.IP("addr add 192.168.1.2/24 dev br-lan", "addr add 2001:db8:1::2/64 dev br-lan"))
	for _, address := range []string{"192.168.1.2", "2001:db8:1::2"} {
		l.expect(l.dig(laptop, address, "-p", "5353", "bad.example"), blocked, address)
	}
}

func TestMissingCapabilitiesAreNamed(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.configure(interceptLANs)
	for _, lacking := range []string{"net_admin", "net_raw"} {
		output, status := l.run(router, "setpriv", "--bounding-set=-"+lacking, testkit.Binary(t), "serve", "--config", l.config)
		if l.expectText(output, "CAP_"+strings.ToUpper(lacking)); status == 0 {
			t.Errorf("it ran without %s", lacking)
		}
	}
}

func TestARefreshFitsASmallRouter(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	var million strings.Builder
	for i := range 1_000_000 {
		fmt.Fprintf(&million, "name-%d.example\n", i)
	}
	l.feed.Store(new(million.String() + "first.example\n"))
	l.write(withFeed)
	l.restart()
	l.awaitBlocked("first.example")
	l.feed.Store(new(million.String() + "second.example\n"))
	l.awaitBlocked("second.example")

	process, err := procfs.NewProc(l.Process.Pid)
	l.must(err)
	status, err := process.NewStatus()
	if l.must(err); status.VmHWM > 80<<20 {
		t.Errorf("the daemon took %d MiB", status.VmHWM>>20)
	}
}

func TestAFullDisk(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	disk := filepath.Join(l.dir, "state")
	l.must(os.Mkdir(disk, 0o700))
	testkit.Run(t, "mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", disk)
	t.Cleanup(func() { testkit.Run(t, "umount", "--lazy", disk) })
	if os.WriteFile(filepath.Join(disk, "filler"), make([]byte, 1<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	l.feed.Store(new("bad.example\n"))
	l.write(withFeed)
	l.restart()
	l.awaitBlocked("bad.example")
	l.expectFiltered(laptop, true)
	l.expectText(l.curl(router, "", "http://127.0.0.1:8053/healthz"), "no space left")
	if !l.Reload() || l.Stop() != 0 {
		t.Error("the daemon did not reload and stop")
	}
}

func TestFlashHoldsOnlyWhatMustLast(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	files := func(dir string) (all string) {
		l.must(filepath.Walk(filepath.Join(l.dir, dir), func(path string, info os.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				all += fmt.Sprintln(path, info.ModTime())
			}
			return nil
		}))
		return all
	}
	l.write(withFeed + "cache_dir: ram\n")
	l.restart()
	flash := files("state")
	l.feed.Store(new("bad.example\n"))
	l.Reload()
	l.awaitBlocked("bad.example")
	l.expectFiltered(laptop, true)
	l.Stop()
	l.expect(files("state"), flash, "the flash, after a feed and verdicts")
	l.expectText(flash, "admin.token")
	l.expectText(files("ram"), "feed.feed", "/log/")
}

func TestTheLogOnDiskIsCapped(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	const limit = 64 << 10
	l.start(interceptLANs + "log: {max_size: 64KiB}")
	for device := range 100 { // one alone would soon be past its share of the log
		address := fmt.Sprint("192.168.1.", 100+device)
		l.must(laptop.IP("addr add " + address + "/24 dev eth0"))
		client := dns.Client{Timeout: 20 * time.Second, Dialer: &net.Dialer{LocalAddr: &net.UDPAddr{IP: net.ParseIP(address)}}}
		for i := range 20 {
			_, _, err := client.Exchange(new(dns.Msg).SetQuestion(fmt.Sprintf("host-%d.bad.example.", i), dns.TypeA), "192.168.1.1:53")
			l.must(err)
		}
	}
	l.Stop()
	files, err := os.ReadDir(filepath.Join(l.dir, "state", "log"))
	l.must(err)
	var size int64
	for _, file := range files {
		info, err := file.Info()
		if l.must(err); file.Name() != "activity.json" { // the dashboard's chart, which does not grow
			size += info.Size()
		}
	}
	if printed := len(l.Log()); size == 0 || size > limit || printed < 4*limit {
		t.Errorf("%d bytes of log left %d on the disk", printed, size)
	}
}

// No namespace has a clock of its own, so here the upstream's certificate is
// from ten years ahead, as every certificate is to a router that boots in 2016.
func TestTimeServersResolveUnderAWrongClock(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	public, private, err := ed25519.GenerateKey(nil)
	l.must(err)
	template := &x509.Certificate{
		NotBefore: time.Now().AddDate(10, 0, 0), NotAfter: time.Now().AddDate(11, 0, 0), IPAddresses: []net.IP{net.ParseIP(netlab.Resolver4)},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	l.must(err)
	listener, err := internet.Listen(":8853")
	l.must(err)
	upstream := &dns.Server{
		Listener: tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}}),
		Handler:  testkit.NewResolver(t, "*.example 60 A "+netlab.Site4, "*.pool.ntp.org 60 A "+netlab.Site4),
	}
	go func() { _ = upstream.ActivateAndServe() }()
	defer listener.Close()

	l.write("dns: {upstreams: ['tls://" + netlab.Resolver4 + ":8853']}" + lists + interceptLANs)
	command := l.serveCommand()
	roots := testkit.WriteFile(t, l.dir, "roots.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	command.Env = append(os.Environ(), "SSL_CERT_FILE="+roots)
	l.Daemon = testkit.StartCommand(t, command)
	l.expect(l.dig(laptop, "192.168.1.1", "shop.example"), "SERVFAIL")
	l.expect(l.dig(laptop, "192.168.1.1", "0.openwrt.pool.ntp.org"), netlab.Site4)
}

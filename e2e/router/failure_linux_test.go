package router

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/miekg/dns"

	"phishguard/internal/firewall"
	"phishguard/internal/testkit"
	"phishguard/internal/testkit/netlab"
)

// askOn asks for the listed name on a socket that stays open, as some devices keep theirs.
func askOn(socket net.Conn) string {
	reply, _, err := (&dns.Client{Timeout: 500 * time.Millisecond}).ExchangeWithConn(new(dns.Msg).SetQuestion("bad.example.", dns.TypeA), &dns.Conn{Conn: socket})
	if timeout, is := err.(net.Error); is && timeout.Timeout() { //nolint:errorlint // the library does not wrap it
		return "silence"
	} else if err != nil {
		time.Sleep(100 * time.Millisecond)
		return refused
	}
	return dns.RcodeToString[reply.Rcode]
}

func (l *lab) awaitAnswers(sockets []net.Conn, want string) {
	l.t.Helper()
	for _, socket := range sockets {
		testkit.Eventually(l.t, want+" from "+socket.RemoteAddr().String(), func() bool { return askOn(socket) == want })
	}
}

func (l *lab) openDNSFlows() (sockets []net.Conn) {
	for _, f := range families {
		sockets = append(sockets, l.dial(laptop, "udp", f.resolver, "53"), l.dial(laptop, "udp", f.lanRouter, "53"))
	}
	return sockets
}

func TestTheLeaseIsShortEnough(t *testing.T) {
	if firewall.Lease > 15*time.Second {
		t.Error("the rules must lapse within 20 seconds of a hang, and a check that is under way adds to the lease")
	}
}

func TestACleanStopRemovesTheRules(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	flows := l.openDNSFlows()
	l.awaitAnswers(flows, "NOERROR")
	l.start(interceptLANs)
	l.awaitAnswers(flows, blocked)
	for _, damage := range []string{"flush ruleset", "flush chain inet phishguard forward", "flush set inet phishguard lan"} {
		l.nft(damage)
		l.awaitFiltered(laptop)
	}
	if status := l.Stop(); status != 0 {
		t.Errorf("the exit status is %d", status)
	}
	l.expect(l.nft("list", "ruleset"), "")
	l.expectFiltered(laptop, false)
	l.awaitAnswers(flows, "NOERROR")
}

func TestRedirectsLapseAfterAKill(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.nft("-f", "testdata/zones.nft")
	l.start(interceptLANs)
	flows := l.openDNSFlows()
	l.awaitAnswers(flows, blocked)
	l.Signal(os.Kill)
	l.awaitAnswers(flows, "NOERROR")
	l.expectFiltered(laptop, false)
	l.expect(l.rejections(laptop), "")
	output, _ := l.phishguard("doctor")
	l.expectText(output, "lapsed, after a crash")

	l.restart()
	l.awaitAnswers(flows, blocked)
}

func TestRedirectsLapseDuringAHang(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.start(interceptLANs)
	flows := l.openDNSFlows()
	var streams []net.Conn
	for _, f := range slices.Repeat(families, 2) {
		streams = append(streams, l.dial(laptop, "tcp", f.resolver, "53"))
	}
	l.awaitAnswers(slices.Concat(streams, flows), blocked)
	l.Signal(syscall.SIGSTOP)
	l.awaitAnswers(flows, "NOERROR")
	l.awaitAnswers(streams[:2], refused)
	l.must(netlab.FilterBridges(true))
	l.awaitAnswers(streams[2:], refused)
	l.expectFiltered(laptop, false)

	l.Signal(syscall.SIGCONT)
	l.awaitFiltered(laptop)
	l.expectFiltered(laptop, true)
}

// Here the daemon runs on, and only its DNS has fallen silent.
func TestADaemonThatDoesNotAnswerLetsGo(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	systemd, err := net.ListenPacket("unixgram", filepath.Join(l.dir, "notify"))
	l.must(err)
	defer systemd.Close()
	hear := func(patience time.Duration) string {
		message := make([]byte, 512)
		l.must(systemd.SetReadDeadline(time.Now().Add(patience)))
		n, _, _ := systemd.ReadFrom(message)
		return string(message[:max(n, 0)])
	}
	await := func(state string) {
		testkit.Eventually(t, state, func() bool { return strings.HasPrefix(hear(time.Second), state) })
	}
	l.configure(interceptLANs)
	command := l.serveCommand()
	command.Env = append(os.Environ(), "NOTIFY_SOCKET="+systemd.LocalAddr().String(), "WATCHDOG_USEC=5000000")
	l.Daemon = testkit.StartCommand(t, command)
	await("READY=1")
	l.expectFiltered(laptop, true)
	await("WATCHDOG=1")
	l.Signal(syscall.SIGHUP)
	await("RELOADING=1\nMONOTONIC_USEC=")
	await("READY=1")

	l.nft("add table inet fault; add chain inet fault out { type filter hook output priority 0; }; add rule inet fault out udp sport 15353 drop")
	l.AwaitLine("msg", "the daemon did not answer its own check")
	for hear(time.Millisecond) != "" { // what was sent before the fault
		continue
	}
	l.awaitAnswers(l.openDNSFlows(), "NOERROR")
	l.expect(hear(time.Millisecond), "", "the watchdog, during the fault")
	l.expectText(l.curl(router, "", "http://127.0.0.1:8053/healthz"), "interception is lapsing")

	l.nft("delete table inet fault")
	await("WATCHDOG=1")
	l.awaitFiltered(laptop)
	l.Signal(syscall.SIGTERM)
	await("STOPPING=1")
}

func TestFailingClosed(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	crash := func() {
		l.start("intercept: {interfaces: [br-lan], fail_closed: true}")
		l.expectFiltered(laptop, true)
		l.Signal(os.Kill)
		l.Stop()
	}
	crash()
	if lease := l.nft("list set inet phishguard lan"); !strings.Contains(lease, "br-lan") || strings.Contains(lease, "timeout") {
		t.Errorf("the rules would lapse:\n%s", lease)
	}
	l.expect(l.curl(laptop, netlab.Site4, "http://shop.example/", "--max-time", "1"), "silence")
	l.expect(l.curl(laptop, "192.168.1.1", "http://router.lan/"), router, "the admin page")
	output, _ := l.phishguard("doctor")
	l.expectText(output, "in force without a daemon", "firewall remove")
	l.phishguard("firewall", "remove")
	l.expectFiltered(laptop, false)

	crash()
	l.start("")
	l.expect(l.nft("list", "ruleset"), "", "after a start without interception")
}

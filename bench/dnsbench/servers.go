package dnsbench

import (
	"bufio"
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/miekg/dns"

	"phishguard/bench/harness"
)

// server is one contestant. In its config and arguments, $-words are filled in.
type server struct {
	name, program, arguments, config string
	// listLine is a line of its list, around the name.
	listLine [2]string
	// hasStreams is whether it serves TLS and HTTPS, and pipelined TCP in the process that is measured.
	hasStreams, reloads bool
	// isBare is whether it filters nothing, and so takes only the load of cached names.
	isBare bool

	port    uint16
	process *harness.Process
	misses  source
	total   tally
}

// Each peer logs nothing, validates nothing, and has one thread and a cache that holds the run's names.
var contestants = []server{{
	name: "phishguard", program: "$phishguard", arguments: "serve --config $config",
	listLine: [2]string{"", "\n"}, hasStreams: true, reloads: true,
	config: `state_dir: $dir/state
lists: [{name: bench, source: $list}]
proxy: {listen: ["127.0.0.1:0"]}
pages: {listen: ["127.0.0.1:0"]}
admin: {listen: ["127.0.0.1:0"]}
dns:
  listen: ["127.0.0.1:$port"]
  tls_listen: ["127.0.0.1:$tls"]
  https_listen: ["127.0.0.1:$https"]
  certificate: $dir/cert.pem
  key: $dir/key.pem
  upstreams: ["127.0.0.1:$upstream"]
`}, {
	name: "unbound", program: "unbound", arguments: "-d -c $config",
	listLine: [2]string{`local-zone: "`, "\" always_nxdomain\n"}, hasStreams: true, reloads: true,
	config: `server:
  interface: 127.0.0.1@$port
  interface: 127.0.0.1@$tls
  interface: 127.0.0.1@$https
  tls-port: $tls
  https-port: $https
  tls-service-pem: $dir/cert.pem
  tls-service-key: $dir/key.pem
  username: ""
  chroot: ""
  pidfile: ""
  use-syslog: no
  verbosity: 0
  do-ip6: no
  num-threads: 1
  module-config: iterator
  do-not-query-localhost: no
  so-rcvbuf: 4m
  msg-cache-size: 16m
  rrset-cache-size: 32m
  incoming-num-tcp: 100
  include: $list
forward-zone:
  name: .
  forward-addr: 127.0.0.1@$upstream
`}, {
	name: "dnsmasq", program: "dnsmasq", arguments: "--no-daemon --conf-file=$config",
	listLine: [2]string{"0.0.0.0 ", "\n"}, reloads: true,
	config: `port=$port
listen-address=127.0.0.1
bind-interfaces
no-resolv
no-hosts
addn-hosts=$list
server=127.0.0.1#$upstream
cache-size=30000
dns-forward-max=1000
`}, {
	name: "dnsdist", program: "dnsdist", arguments: "--supervised --disable-syslog -C $config",
	listLine: [2]string{"", "\n"}, hasStreams: true,
	config: `setSecurityPollSuffix("")
setLocal("127.0.0.1:$port", {maxInFlight=128})
addTLSLocal("127.0.0.1:$tls", "$dir/cert.pem", "$dir/key.pem", {maxInFlight=128})
addDOHLocal("127.0.0.1:$https", "$dir/cert.pem", "$dir/key.pem", "/dns-query")
setMaxTCPClientThreads(1)
newServer({address="127.0.0.1:$upstream"}):setUp()
getPool(""):setCache(newPacketCache(2000000))
local listed = newSuffixMatchNode()
for name in io.lines("$list") do listed:add(newDNSName(name)) end
addAction(SuffixMatchNodeRule(listed), RCodeAction(DNSRCode.NXDOMAIN))
`}, {
	name: "the socket alone", program: os.Args[0], arguments: BareArgument + " 127.0.0.1:$port", isBare: true,
}}

// A server's three ports follow each other.
const (
	plainPort = iota
	tlsPort
	httpsPort
	ports
)

func (s *server) address(offset uint16) netip.AddrPort {
	return netip.AddrPortFrom(upstreamAddr.Addr(), s.port+offset)
}

func (s *server) listPath(rig *harness.Rig) string {
	return filepath.Join(rig.Dir, strconv.Itoa(int(s.port))+".list")
}

// extendList adds the listed names with numbers in a range.
func (s *server) extendList(rig *harness.Rig, from, to int) error {
	file, err := os.OpenFile(s.listPath(rig), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	for number := from; number < to; number++ {
		line := appendName(append(out.AvailableBuffer(), s.listLine[0]...), listedKind, number)
		_, _ = out.Write(append(line, s.listLine[1]...)) // Flush reports it
	}
	return errors.Join(out.Flush(), file.Close())
}

// start is done once the last name of the list is stopped.
func (s *server) start(rig *harness.Rig, cores string, names int) (err error) {
	number := func(port uint16) string { return strconv.Itoa(int(port)) }
	configName := number(s.port) + ".yaml"
	fill := strings.NewReplacer("$phishguard", rig.Phishguard, "$dir", rig.Dir, "$list", s.listPath(rig),
		"$config", filepath.Join(rig.Dir, configName), "$upstream", number(upstreamAddr.Port()),
		"$port", number(s.port), "$tls", number(s.port+tlsPort), "$https", number(s.port+httpsPort)).Replace
	if _, err = rig.Write(configName, fill(s.config)); err != nil {
		return err
	}
	if err = s.extendList(rig, 0, names); err != nil {
		return err
	}
	arguments := strings.Fields(s.arguments)
	for i := range arguments {
		arguments[i] = fill(arguments[i])
	}
	s.misses = missSource()
	ready := func() bool { return s.stops(names-1) || s.isBare && s.ask(0) == leaked }
	s.process, err = rig.Start(cores, ready, fill(s.program), arguments...)
	return err
}

// stops reports whether the server now stops one of the listed names.
func (s *server) stops(number int) bool { return s.ask(number) == right }

func (s *server) ask(number int) verdict {
	conn, err := net.Dial("udp", s.address(plainPort).String())
	if err != nil {
		return lost
	}
	defer conn.Close()
	q, reply := query{appendQuery(nil, appendName(nil, listedKind, number), dns.TypeA, false), true}, make([]byte, 512)
	_ = conn.SetDeadline(time.Now().Add(100 * time.Millisecond))
	_, _ = conn.Write(q.packet) // the read fails too
	size, err := conn.Read(reply)
	if err != nil {
		return lost
	}
	return q.judge(reply[:size])
}

func writeCertificate(rig *harness.Rig) error {
	return harness.Run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
		"-subj", "/CN=localhost", "-keyout", filepath.Join(rig.Dir, "key.pem"), "-out", filepath.Join(rig.Dir, "cert.pem"))
}

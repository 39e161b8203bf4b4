package proxybench

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"

	"phishguard/bench/harness"
	"phishguard/internal/ca"
	"phishguard/internal/domain"
	"phishguard/internal/listen"
	"phishguard/internal/weburl"
)

// The namespace's internet. Every name resolves to originAddr.
const (
	originAddr   = "203.0.113.10"
	resolverAddr = "127.0.0.53"
	// greetPort answers a ClientHello with a few bytes, and floodPort with no end of them.
	greetPort, floodPort = "4431", "4432"

	listedNames = 100_000
	bodySize    = 1024
	floodSize   = 4 << 20
)

var (
	greeting = []byte("\x16\x03\x03 stands for a ServerHello")
	body     = bytes.Repeat([]byte("x"), bodySize)
	response = fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nDate: Thu, 01 Jan 2026 00:00:00 GMT\r\nServer: origin\r\n"+
		"Content-Type: image/png\r\nCache-Control: no-store\r\nContent-Length: %d\r\n\r\n%s", bodySize, body)
)

// world is what the proxies talk to. Its servers parse next to nothing, so
// that the load's core is not the limit.
type world struct {
	// publicCA is the file of the CA behind the origin's certificates.
	publicCA string
	listed   []string
	closers  []io.Closer
}

func newWorld(rig *harness.Rig) (*world, error) {
	dir := filepath.Join(rig.Dir, "public")
	w := &world{publicCA: filepath.Join(dir, ca.CertificateFile)}
	random := rand.New(rand.NewPCG(1, 2))
	for range listedNames {
		w.listed = append(w.listed, fmt.Sprintf("listed-%x.example", random.Uint64()))
	}
	authority, err := ca.Open(dir, time.Now())
	if err != nil {
		return nil, err
	}
	secure := &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		return authority.Leaf(weburl.Host{Name: domain.Name(hello.ServerName)}, time.Now())
	}}
	floodFile, err := rig.Write("flood", strings.Repeat("x", floodSize))
	return w, errors.Join(err,
		os.Chmod(dir, 0o755), // Squid drops its privileges
		harness.Run("ip", "address", "replace", originAddr+"/32", "dev", "lo"),
		// Without it, the closed connections of one round use up the next one's ports.
		os.WriteFile("/proc/sys/net/ipv4/tcp_max_tw_buckets", []byte("1000"), 0),
		// BBR, where it is the default, paces a flow even on loopback, and then sets its speed.
		os.WriteFile("/proc/sys/net/ipv4/tcp_congestion_control", []byte("reno"), 0),
		w.resolve(),
		w.serve("80", answerRequests),
		w.serve("443", func(conn net.Conn) { answerRequests(tls.Server(conn, secure)) }),
		w.serve(greetPort, greet),
		w.serve(floodPort, func(conn net.Conn) { flood(conn, floodFile) }))
}

func (w *world) close() {
	for _, closer := range w.closers {
		_ = closer.Close() // the namespace ends soon anyway
	}
}

func (w *world) resolve() error {
	packets, err := net.ListenPacket("udp", resolverAddr+":53")
	if err != nil {
		return err
	}
	w.closers = append(w.closers, packets)
	server := &dns.Server{PacketConn: packets, Handler: dns.HandlerFunc(func(client dns.ResponseWriter, query *dns.Msg) {
		reply := new(dns.Msg).SetReply(query)
		reply.RecursionAvailable = true
		header := dns.RR_Header{Name: query.Question[0].Name, Rrtype: dns.TypeA, Class: dns.ClassINET, Ttl: 3600}
		if query.Question[0].Qtype == dns.TypeA {
			reply.Answer = []dns.RR{&dns.A{Hdr: header, A: net.ParseIP(originAddr)}}
		} else {
			header.Name, header.Rrtype = ".", dns.TypeSOA
			reply.Ns = []dns.RR{&dns.SOA{Hdr: header, Ns: ".", Mbox: ".", Minttl: header.Ttl}}
		}
		_ = client.WriteMsg(reply) // the proxy asks again
	})}
	go func() { _ = server.ActivateAndServe() }() // it ends with its socket
	return nil
}

func (w *world) serve(port string, handle func(net.Conn)) error {
	listener, err := listen.PlainTCP(netip.MustParseAddrPort(originAddr + ":" + port))
	if err != nil {
		return err
	}
	w.closers = append(w.closers, listener)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return nil
}

var readers = sync.Pool{New: func() any { return bufio.NewReader(nil) }}

func readerOn(conn net.Conn) *bufio.Reader {
	in := readers.Get().(*bufio.Reader)
	in.Reset(conn)
	return in
}

// skipHead reads to the end of an HTTP head, and reports whether its status, if it has one, is 200.
func skipHead(in *bufio.Reader) (ok bool, err error) {
	line, err := in.ReadSlice('\n')
	ok = bytes.Contains(line, []byte(" 200 "))
	for err == nil && len(line) > len("\r\n") {
		line, err = in.ReadSlice('\n')
	}
	return ok, err
}

func answerRequests(conn net.Conn) {
	in := bufio.NewReader(conn)
	for _, err := skipHead(in); err == nil; _, err = skipHead(in) {
		_, _ = conn.Write(response) // the next read fails too
	}
}

func greet(conn net.Conn) {
	in := readerOn(conn)
	defer readers.Put(in)
	if _, err := in.Discard(len(clientHello())); err == nil {
		_, _ = conn.Write(greeting)
		_, _ = in.ReadByte() // until the client leaves
	}
}

// flood sends a file again and again, which the kernel does without copying.
func flood(conn net.Conn, path string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	for _, err = io.ReadFull(conn, make([]byte, len(clientHello()))); err == nil; _, err = io.Copy(conn, file) {
		if _, err := file.Seek(0, io.SeekStart); err != nil {
			return
		}
	}
}

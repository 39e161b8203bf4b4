package proxybench

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	clients = 32
	// stuckAfter ends a measurement whose proxy has stopped answering.
	stuckAfter = 30 * time.Second

	browserHeaders = "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36\r\n" +
		"Accept: image/avif,image/webp,*/*\r\nAccept-Encoding: gzip, deflate\r\nAccept-Language: en-US,en;q=0.9\r\n\r\n"
)

// sites are not well known, so each of their URLs is scored.
var sites = []string{
	"www.harbourbakery.example", "www.lindentheatre.example", "www.northfieldtools.example", "www.riverbooks.example",
	"www.oakgardens.example", "www.mountainradio.example", "www.citylibrary.example", "www.valleynews.example",
}

var errNotOK = errors.New("the proxy did not answer 200")

// clientHello is a real one, for sites[0].
var clientHello = sync.OnceValue(func() []byte {
	client, server := net.Pipe()
	defer server.Close()
	go func() { _ = tls.Client(client, &tls.Config{ServerName: sites[0]}).Handshake() }() // it gets no answer
	hello := make([]byte, 4096)
	n, _ := server.Read(hello)
	return hello[:n]
})

// requests counts them all, so that no URL is asked for twice.
var requests atomic.Int64

// session is a client's connection to a proxy.
type session struct {
	net.Conn
	in      *bufio.Reader
	request []byte
}

func (p *proxy) dial() (*session, error) {
	conn, err := (&net.Dialer{KeepAlive: -1}).Dial("tcp", p.address)
	if err != nil {
		return nil, err
	}
	return &session{Conn: conn, in: readerOn(conn)}, conn.SetDeadline(time.Now().Add(p.lifetime))
}

func (s *session) Close() error {
	readers.Put(s.in)
	return s.Conn.Close()
}

// exchange sends message, and reads a 200 and length bytes after its head.
func (s *session) exchange(message []byte, length int) error {
	if _, err := s.Write(message); err != nil {
		return err
	}
	if ok, err := skipHead(s.in); err != nil {
		return err
	} else if !ok {
		return errNotOK
	}
	_, err := s.in.Discard(length)
	return err
}

// get fetches a new URL. prefix is what precedes the path in the request line.
func (s *session) get(prefix, site string) error {
	text := append(append(append(s.request[:0], "GET "...), prefix...), "/gallery/2026/photo-"...)
	text = append(strconv.AppendInt(text, requests.Add(1), 10), ".png?size=large HTTP/1.1\r\nHost: "...)
	s.request = append(append(append(text, site...), "\r\n"...), browserHeaders...)
	return s.exchange(s.request, bodySize)
}

func (p *proxy) connect(site, port string) (*session, error) {
	s, err := p.dial()
	if err == nil {
		err = s.exchange(fmt.Appendf(nil, "CONNECT %s:%s HTTP/1.1\r\nHost: %[1]s:%[2]s\r\n\r\n", site, port), 0)
	}
	return s, err
}

// tunnel opens a tunnel, sends a ClientHello and waits for the origin's first bytes.
func (p *proxy) tunnel(port string) (*session, error) {
	s, err := p.connect(sites[0], port)
	if err == nil {
		_, err = s.Write(clientHello())
	}
	if err == nil {
		_, err = s.in.Discard(len(greeting))
	}
	return s, err
}

// inspected opens HTTPS. The handshake fails unless the proxy's CA signed the certificate.
func (p *proxy) inspected(site string) (*session, error) {
	s, err := p.connect(site, "443")
	if err == nil {
		s.Conn = tls.Client(s.Conn, &tls.Config{ServerName: site, RootCAs: p.roots,
			NextProtos: []string{"http/1.1"}, CurvePreferences: []tls.CurveID{tls.X25519}})
		s.in.Reset(s.Conn)
	}
	return s, err
}

// A worker repeats one piece of work on a site until the end, and returns how much it did.
type worker func(p *proxy, site string, end time.Time) (done float64, err error)

func repeat(end time.Time, work func() error) (done float64, err error) {
	for ; err == nil && time.Now().Before(end); done++ {
		err = work()
	}
	return done, err
}

// repeatOn repeats work on one session, if that could be opened.
func repeatOn(s *session, err error, end time.Time, work func() error) (float64, error) {
	if err != nil {
		return 0, err
	}
	defer s.Close()
	return repeat(end, work)
}

func keepAliveGets(p *proxy, site string, end time.Time) (float64, error) {
	s, err := p.dial()
	prefix := "http://" + site
	return repeatOn(s, err, end, func() error { return s.get(prefix, site) })
}

func inspectedGets(p *proxy, site string, end time.Time) (float64, error) {
	s, err := p.inspected(site)
	return repeatOn(s, err, end, func() error { return s.get("", site) })
}

func connects(p *proxy, _ string, end time.Time) (float64, error) {
	return repeat(end, func() error {
		s, err := p.tunnel(greetPort)
		if err != nil {
			return err
		}
		return s.Close()
	})
}

func inspectedConnections(p *proxy, site string, end time.Time) (float64, error) {
	return repeat(end, func() error {
		s, err := p.inspected(site)
		if err != nil {
			return err
		}
		defer s.Close()
		return s.get("", site)
	})
}

// download returns gigabytes. The kernel discards them, so that copying them
// out does not make the load's core the limit.
func download(p *proxy, _ string, end time.Time) (float64, error) {
	const piece = 16 << 20
	sink, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	defer sink.Close()
	s, err := p.tunnel(floodPort)
	pieces, err := repeatOn(s, err, end, func() error {
		_, err := io.CopyN(sink, s.Conn, piece)
		return err
	})
	return pieces * piece / 1e9, err
}

// drive runs workers for a while, and returns how much they did in all.
func drive(p *proxy, work worker, workers int, duration time.Duration) (float64, error) {
	done, errs := make([]float64, workers), make([]error, workers)
	end := time.Now().Add(duration)
	p.lifetime = duration + stuckAfter
	var running sync.WaitGroup
	for i := range workers {
		running.Go(func() { done[i], errs[i] = work(p, sites[i%len(sites)], end) })
	}
	running.Wait()
	total := 0.0
	for i, err := range errs {
		if total += done[i]; err != nil {
			return 0, err
		}
	}
	return total, nil
}

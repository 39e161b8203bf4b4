package dnsbench

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"phishguard/dnsfilter/wire"
)

const (
	connections = 8
	pipelined   = 16
)

// codec puts queries on a connection and takes replies off it.
type codec interface {
	write(packet []byte) error
	read() (reply []byte, err error)
}

// dialer says how to speak to one of a server's ports.
type dialer struct {
	secure   *tls.Config
	newCodec func(*bufio.ReadWriter) codec
}

// floodStreams keeps several connections busy until end. One that the server
// closes is made again, and its open queries count as lost.
func (d dialer) floodStreams(server netip.AddrPort, queries []query, end time.Time) (total tally, err error) {
	var group sync.WaitGroup
	ledgers, errs, started := make([]*ledger, connections), make([]error, connections), time.Now()
	for i := range connections {
		ledgers[i] = newLedger(cycle(queries[i*len(queries)/connections:]), 4*pipelined)
		group.Go(func() {
			for errs[i] == nil && time.Now().Before(end) {
				errs[i] = d.floodStream(server, ledgers[i], end)
			}
		})
	}
	group.Wait()
	for _, l := range ledgers {
		total.add(l.tally)
	}
	total.elapsed = time.Since(started)
	return total, errors.Join(errs...)
}

func (d dialer) floodStream(server netip.AddrPort, l *ledger, end time.Time) error {
	conn, err := net.Dial("tcp", server.String())
	if err != nil {
		return err
	}
	if d.secure != nil {
		conn = tls.Client(conn, d.secure)
	}
	defer conn.Close()
	defer l.giveUp()
	_ = conn.SetDeadline(end.Add(patience))
	buffered := bufio.NewReadWriter(bufio.NewReaderSize(conn, 32<<10), bufio.NewWriter(conn))
	c := d.newCodec(buffered)
	for err == nil {
		if buffered.Reader.Buffered() == 0 || l.open == 0 {
			for now := time.Now(); err == nil && l.open < pipelined && now.Before(end); {
				err = c.write(l.issue(now))
			}
			if l.open == 0 || buffered.Flush() != nil {
				break
			}
		}
		var reply []byte
		if reply, err = c.read(); err == nil {
			l.settle(reply)
		}
	}
	return nil
}

// framed is the codec of TCP and TLS.
type framed struct {
	conn   *bufio.ReadWriter
	buffer []byte
}

func newFramed(conn *bufio.ReadWriter) codec { return &framed{conn: conn} }

func (f *framed) write(packet []byte) error {
	_, err := f.conn.Write(wire.EndFrame(append(wire.StartFrame(f.conn.AvailableBuffer()), packet...)))
	return err
}

func (f *framed) read() (_ []byte, err error) {
	f.buffer, err = wire.ReadFrame(f.conn, f.buffer)
	return f.buffer, err
}

// posts is the codec of HTTP/2. It works on frames, since net/http's client
// would cost more than the servers do.
type posts struct {
	framer  *http2.Framer
	encoder *hpack.Encoder
	headers bytes.Buffer
	stream  uint32
}

func newPosts(conn *bufio.ReadWriter) codec {
	p := &posts{framer: http2.NewFramer(conn, conn), stream: 1}
	p.encoder = hpack.NewEncoder(&p.headers)
	p.framer.SetReuseFrames()
	// These go into the buffer, whose Flush reports any failure.
	_, _ = io.WriteString(conn, http2.ClientPreface)
	_ = p.framer.WriteSettings()
	_ = p.framer.WriteWindowUpdate(0, 1<<30)
	return p
}

func (p *posts) write(packet []byte) error {
	p.headers.Reset()
	for _, field := range [][2]string{
		{":method", "POST"}, {":scheme", "https"}, {":authority", "localhost"}, {":path", "/dns-query"},
		{"content-type", wire.MediaType}, {"content-length", strconv.Itoa(len(packet))},
	} {
		_ = p.encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]}) // into a buffer
	}
	stream := p.stream
	p.stream += 2
	return errors.Join(
		p.framer.WriteHeaders(http2.HeadersFrameParam{StreamID: stream, BlockFragment: p.headers.Bytes(), EndHeaders: true}),
		p.framer.WriteData(stream, true, packet))
}

func (p *posts) read() ([]byte, error) {
	for {
		frame, err := p.framer.ReadFrame()
		switch frame := frame.(type) {
		case *http2.DataFrame:
			if len(frame.Data()) > 0 {
				return frame.Data(), nil
			}
		case *http2.SettingsFrame:
			if !frame.IsAck() {
				err = p.framer.WriteSettingsAck()
			}
		case *http2.RSTStreamFrame, *http2.GoAwayFrame:
			err = fmt.Errorf("the server sent %v", frame)
		}
		if err != nil {
			return nil, err
		}
	}
}

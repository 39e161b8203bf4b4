package dnsfilter

import (
	"bufio"
	"crypto/tls"
	"encoding/binary"
	"net"
	"net/netip"
	"sync"
	"time"

	"phishguard/dnsfilter/datagram"
	"phishguard/dnsfilter/wire"
)

// flushSize is how many bytes of replies are gathered for one write: a TLS record's worth.
const flushSize = 16 << 10

func (s *Server) openTCP(address netip.AddrPort) (*streamListener, error) {
	return s.listenForStreams(address, overTCP, (*streamListener).serveStreams)
}

func (s *Server) openTLS(address netip.AddrPort) (*streamListener, error) {
	return s.listenForStreams(address, overTLS, (*streamListener).serveStreams)
}

func (l *streamListener) serveStreams() {
	secure := l.server.tlsConfig("dot")
	for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
		if l.protocol == overTLS {
			conn = tls.Server(conn, secure)
		}
		go l.serveStream(conn)
	}
}

func (l *streamListener) serveStream(conn net.Conn) {
	defer conn.Close()
	st := &stream{server: l.server, conn: conn, places: make(chan struct{}, maxPipelined)}
	st.from = origin{Path: pathOf(conn.RemoteAddr(), conn.LocalAddr()), protocol: l.protocol, sender: st}
	if secured, ok := conn.(*tls.Conn); ok {
		if _ = conn.SetDeadline(time.Now().Add(clientPatience)); secured.Handshake() != nil {
			return
		}
		st.from.clientID = l.server.idInServerName(secured.ConnectionState().ServerName)
	}
	st.serve()
	for range maxPipelined { // a client may close its half and still await replies
		st.places <- struct{}{}
	}
}

// stream is one TCP or TLS connection. Its queries are answered in any order (RFC 7766).
type stream struct {
	server  *Server
	conn    net.Conn
	from    origin
	places  chan struct{} // holds one for each query that waits
	writing sync.Mutex
}

func (st *stream) serve() {
	reader := bufio.NewReaderSize(st.conn, wire.FrameHeadSize+maxQuerySize)
	x := st.server.newExchange()
	defer func() { st.server.exchanges.Put(x) }()
	_, served := st.server.options.Engine.Admit(st.from.Peer.Addr(), st.from.clientID)
	var replies []byte
	for goOn := true; goOn; goOn = served { // a stranger gets one refusal
		if !hasWholeFrame(reader) || len(replies) >= flushSize {
			replies = st.flush(replies)
			_ = st.conn.SetReadDeadline(time.Now().Add(idleTimeout))
		}
		packet, err := nextFrame(reader)
		if err != nil {
			break
		}
		start := len(replies)
		extended, waits := x.begin(wire.StartFrame(replies), packet, &st.from)
		if waits {
			if len(st.places) == maxPipelined {
				replies = st.flush(replies)
			}
			st.places <- struct{}{}
			st.server.workers.finish(x)
			x = st.server.newExchange()
		} else if len(extended) > start+wire.FrameHeadSize {
			wire.EndFrame(extended[start:])
			replies = extended
		}
	}
	st.flush(replies)
}

func hasWholeFrame(reader *bufio.Reader) bool {
	buffered, _ := reader.Peek(reader.Buffered())
	return len(buffered) >= wire.FrameHeadSize && len(buffered) >= wire.FrameHeadSize+int(binary.BigEndian.Uint16(buffered))
}

// nextFrame lends a message out of the reader's buffer, and fails for one that does not fit there.
func nextFrame(reader *bufio.Reader) ([]byte, error) {
	head, err := reader.Peek(wire.FrameHeadSize)
	if err != nil {
		return nil, err
	}
	frame, err := reader.Peek(wire.FrameHeadSize + int(binary.BigEndian.Uint16(head)))
	if err != nil {
		return nil, err
	}
	_, _ = reader.Discard(len(frame)) // they are buffered
	return frame[wire.FrameHeadSize:], nil
}

// flush writes frames, and returns their emptied buffer.
func (st *stream) flush(frames []byte) []byte {
	if len(frames) > 0 {
		st.writing.Lock()
		defer st.writing.Unlock()
		_ = st.conn.SetWriteDeadline(time.Now().Add(clientPatience))
		if _, err := st.conn.Write(frames); err != nil {
			_ = st.conn.Close()
		}
	}
	return frames[:0]
}

func (st *stream) send(reply []byte, _ datagram.Path) {
	st.flush(wire.Frame(reply))
	<-st.places
}

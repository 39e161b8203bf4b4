package upstream

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"phishguard/dnsfilter/wire"
)

const (
	// A further connection is used when each before it carries pipelineDepth
	// queries, since servers bound what they work on for one connection.
	maxConnections = 4
	pipelineDepth  = 24
	// silenceTimeout is how long a connection that owes a reply may say nothing.
	silenceTimeout = attemptTimeout - attemptTimeout/6
)

// stream asks over TCP or TLS, with many queries on a connection at once.
type stream struct {
	to     *endpoint
	secure *tls.Config // nil for TCP
	lanes  [maxConnections]lane
}

type lane struct {
	shared[*pipeline]
	load atomic.Int32
}

func newStream(to *endpoint, secure *tls.Config) *stream {
	s := &stream{to: to, secure: secure}
	for i := range s.lanes {
		s.lanes[i].dial = s.dial
	}
	return s
}

func (s *stream) dial(ctx context.Context) (*pipeline, error) {
	conn, err := s.to.dialTCP(ctx)
	if err != nil {
		return nil, err
	}
	if s.secure != nil {
		secured := tls.Client(conn, s.secure)
		if err := secured.HandshakeContext(ctx); err != nil {
			_ = conn.Close()
			return nil, err
		}
		conn = secured
	}
	p := &pipeline{conn: conn, padded: s.secure != nil, waiting: map[uint16]waiter{}, ended: make(chan struct{})}
	_ = conn.SetDeadline(time.Now().Add(idleTimeout))
	go p.read()
	return p, nil
}

func (s *stream) exchange(ctx context.Context, question wire.Question) (wire.Answer, error) {
	chosen := &s.lanes[0]
	for i := 1; i < len(s.lanes) && chosen.load.Load() >= pipelineDepth; i++ {
		if s.lanes[i].load.Load() < chosen.load.Load() {
			chosen = &s.lanes[i]
		}
	}
	chosen.load.Add(1)
	defer chosen.load.Add(-1)
	reply, err := chosen.use(ctx, func(ctx context.Context, p *pipeline) ([]byte, error) { return p.ask(ctx, question) })
	if err != nil {
		return nil, err
	}
	return question.Digest(reply, s.secure != nil || s.to.isLoopback())
}

func (s *stream) close() {
	for i := range s.lanes {
		s.lanes[i].close()
	}
}

// pipeline is one connection, whose replies may come in any order.
type pipeline struct {
	conn   net.Conn
	padded bool
	ended  chan struct{}
	err    error // set before ended is closed

	mutex   sync.Mutex // guards waiting and owed
	waiting map[uint16]waiter
	owed    bool // a query was sent since the last reply
}

type waiter struct {
	question wire.Question
	reply    chan []byte
}

func (p *pipeline) ask(ctx context.Context, question wire.Question) ([]byte, error) {
	w := waiter{question, make(chan []byte, 1)}
	id := p.register(w)
	defer p.forget(id)
	if _, err := p.conn.Write(wire.EndFrame(question.AppendQuery(wire.StartFrame(nil), id, p.padded))); err != nil {
		p.close()
	}
	select {
	case reply := <-w.reply:
		return reply, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-p.ended:
		if len(w.reply) > 0 {
			return <-w.reply, nil
		}
		return nil, fmt.Errorf("the connection ended: %w", p.err)
	}
}

func (p *pipeline) register(w waiter) uint16 {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	id := randomID()
	for p.waiting[id].reply != nil {
		id = randomID()
	}
	p.waiting[id] = w
	if !p.owed {
		p.owed = true
		_ = p.conn.SetDeadline(time.Now().Add(silenceTimeout))
	}
	return id
}

func (p *pipeline) forget(id uint16) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.waiting, id)
}

func (p *pipeline) read() {
	defer p.close()
	defer close(p.ended)
	for reader := bufio.NewReader(p.conn); ; {
		var reply []byte
		if reply, p.err = wire.ReadFrame(reader, nil); p.err != nil {
			return
		}
		if len(reply) >= 2 {
			p.deliver(binary.BigEndian.Uint16(reply), reply)
		}
	}
}

func (p *pipeline) deliver(id uint16, reply []byte) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.owed = false
	_ = p.conn.SetDeadline(time.Now().Add(idleTimeout))
	if w, found := p.waiting[id]; found && w.question.IsAnsweredBy(reply, id) {
		select {
		case w.reply <- reply:
		default: // a second copy
		}
	}
}

func (p *pipeline) isOpen() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

func (p *pipeline) close() { _ = p.conn.Close() }

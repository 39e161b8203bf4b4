package upstream

import (
	"context"
	"crypto/tls"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"

	"phishguard/dnsfilter/wire"
)

// requestCancelled is an error code of RFC 9250.
const requestCancelled = 3

// quicTransport asks as RFC 9250 says: each query on a stream of one connection.
type quicTransport struct{ shared[*quicConn] }

type quicConn struct {
	*quic.Conn
	replies atomic.Uint32
}

func newQUIC(to *endpoint, secure *tls.Config) *quicTransport {
	secure.NextProtos = []string{wire.QUICProtocol}
	t := &quicTransport{}
	t.dial = func(ctx context.Context) (*quicConn, error) {
		address, err := to.address()
		if err != nil {
			return nil, err
		}
		conn, err := quic.DialAddr(ctx, address.String(), secure,
			&quic.Config{MaxIdleTimeout: idleTimeout, MaxIncomingStreams: -1, MaxIncomingUniStreams: -1})
		if err != nil {
			to.demote(address)
			return nil, err
		}
		return &quicConn{Conn: conn}, nil
	}
	return t
}

func (t *quicTransport) exchange(ctx context.Context, question wire.Question) (wire.Answer, error) {
	reply, err := t.use(ctx, func(ctx context.Context, conn *quicConn) ([]byte, error) { return conn.ask(ctx, question) })
	if err != nil {
		return nil, err
	}
	return digestOwn(question, reply)
}

func (c *quicConn) ask(ctx context.Context, question wire.Question) (reply []byte, err error) {
	// A server that has restarted says nothing on the old connection.
	before := c.replies.Load()
	watchdog := time.AfterFunc(silenceTimeout, func() {
		if c.replies.Load() == before {
			c.close()
		}
	})
	stream, err := c.OpenStreamSync(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.CancelRead(requestCancelled)
	defer context.AfterFunc(ctx, func() { stream.CancelRead(requestCancelled) })()
	if _, err := stream.Write(wire.EndFrame(question.AppendQuery(wire.StartFrame(nil), 0, true))); err != nil {
		return nil, err
	}
	_ = stream.Close() // the read reports what went wrong
	if reply, err = wire.ReadFrame(stream, nil); err == nil {
		watchdog.Stop()
		c.replies.Add(1)
	}
	return reply, err
}

func (c *quicConn) isOpen() bool { return c.Context().Err() == nil }
func (c *quicConn) close()       { _ = c.CloseWithError(0, "") }

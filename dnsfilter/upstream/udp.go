package upstream

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"phishguard/dnsfilter/wire"
)

const (
	// resendInterval is how long a query or its reply may take before it counts as lost.
	resendInterval = attemptTimeout / 3
	// maxIdleSockets bounds the file descriptors that a past burst holds.
	maxIdleSockets = 256
)

var errTruncated = errors.New("the reply was truncated")

// udp sends each query from a random port of its own, with a random id.
type udp struct {
	to  *endpoint
	tcp *stream

	mutex  sync.Mutex // guards idle and closed
	idle   []*udpSocket
	closed bool
}

type udpSocket struct {
	conn   *net.UDPConn
	port   portChanger
	buffer [wire.UDPSize + 1]byte // a reply that fills it is too long
}

func newUDP(to *endpoint) *udp { return &udp{to: to, tcp: newStream(to, nil)} }

func (u *udp) exchange(ctx context.Context, question wire.Question) (wire.Answer, error) {
	address, err := u.to.address()
	if err != nil {
		return nil, err
	}
	socket, err := u.open(address)
	if err != nil {
		u.to.demote(address)
		return nil, err
	}
	stopWatching := func() bool { return true }
	if ctx.Done() != nil {
		stopWatching = context.AfterFunc(ctx, func() { _ = socket.conn.Close() })
	}
	var answer wire.Answer
	reply, err := socket.ask(question)
	if err == nil {
		answer, err = question.Digest(reply, u.to.isLoopback())
	}
	if stopWatching() {
		u.release(socket)
	}
	if errors.Is(err, errTruncated) {
		return u.tcp.exchange(ctx, question)
	}
	if err != nil {
		u.to.demote(address)
	}
	return answer, err
}

func (s *udpSocket) ask(question wire.Question) (reply []byte, err error) {
	id := randomID()
	for range attemptTimeout / resendInterval {
		_ = s.conn.SetReadDeadline(time.Now().Add(resendInterval)) // on a closed socket, sending fails too
		if err := s.send(question.AppendQuery(s.buffer[:0], id, false)); err != nil {
			if errors.Is(err, os.ErrDeadlineExceeded) {
				continue
			}
			return nil, err
		}
		if reply, err = s.await(question, id); !errors.Is(err, os.ErrDeadlineExceeded) {
			return reply, err
		}
	}
	return nil, errTimeout
}

// await passes over whatever does not answer the question, since anyone can send that.
func (s *udpSocket) await(question wire.Question, id uint16) ([]byte, error) {
	for {
		size, err := s.conn.Read(s.buffer[:])
		switch reply := s.buffer[:max(size, 0)]; {
		case err != nil:
			return nil, err
		case !question.IsAnsweredBy(reply, id):
		case wire.IsTruncated(reply) || size == len(s.buffer):
			return nil, errTruncated
		default:
			return reply, nil
		}
	}
}

func (u *udp) open(address netip.AddrPort) (*udpSocket, error) {
	if socket := u.takeIdle(); socket != nil {
		if socket.port.renew(address) {
			return socket, nil
		}
		_ = socket.conn.Close()
	}
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(address))
	if err != nil {
		return nil, err
	}
	socket := &udpSocket{conn: conn}
	socket.port.attach(conn, address)
	return socket, nil
}

func (u *udp) takeIdle() (socket *udpSocket) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if last := len(u.idle) - 1; last >= 0 {
		socket, u.idle = u.idle[last], u.idle[:last]
	}
	return socket
}

func (u *udp) release(socket *udpSocket) {
	reusable := socket.port.giveUp()
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if reusable && !u.closed && len(u.idle) < maxIdleSockets {
		u.idle = append(u.idle, socket)
	} else {
		_ = socket.conn.Close()
	}
}

func (u *udp) close() {
	u.tcp.close()
	u.mutex.Lock()
	defer u.mutex.Unlock()
	for _, socket := range u.idle {
		_ = socket.conn.Close()
	}
	u.idle, u.closed = nil, true
}

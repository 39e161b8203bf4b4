package upstream

import (
	"context"
	"net"
	"sync"
)

// connection is one that many queries use at once.
type connection interface {
	isOpen() bool
	close()
}

// shared holds a connection, and makes it again once it has ended.
type shared[C connection] struct {
	dial func(context.Context) (C, error)

	mutex   sync.Mutex // guards current and closed
	current *dialing[C]
	closed  bool
}

type dialing[C connection] struct {
	done chan struct{}
	conn C
	err  error
}

func (d *dialing[C]) isDone() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}

// use calls ask with the connection. A server may close an idle connection at
// any moment, so a query that finds an old one dead is tried on a new one.
func (s *shared[C]) use(ctx context.Context, ask func(context.Context, C) ([]byte, error)) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, attemptTimeout, errTimeout)
	defer cancel()
	for tries := 1; ; tries++ {
		d := s.get()
		if d == nil {
			return nil, net.ErrClosed
		}
		select {
		case <-d.done:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		if d.err != nil {
			return nil, d.err
		}
		reply, err := ask(ctx, d.conn)
		if err == nil || d.conn.isOpen() || ctx.Err() != nil || tries == maxAttempts {
			return reply, err
		}
	}
}

func (s *shared[C]) get() *dialing[C] {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed {
		return nil
	}
	if d := s.current; d != nil && (!d.isDone() || d.err == nil && d.conn.isOpen()) {
		return d
	}
	d := &dialing[C]{done: make(chan struct{})}
	s.current = d
	go func() { // a slow handshake outlives the query that began it, and serves the next
		defer close(d.done)
		ctx, cancel := context.WithTimeout(context.Background(), 2*attemptTimeout)
		defer cancel()
		d.conn, d.err = s.dial(ctx)
	}()
	return d
}

func (s *shared[C]) close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if d := s.current; d != nil {
		go func() {
			if <-d.done; d.err == nil {
				d.conn.close()
			}
		}()
	}
	s.current, s.closed = nil, true
}

package proxy

import (
	"sync"
	"time"
)

// hangUpGrace is how long a request may make no progress once its client has
// stopped sending. Most such clients have left, but a script may still listen.
const hangUpGrace = 2 * time.Second

// departureWatch ends the HTTP/1 request of a client that has left, so that
// the origin is let go. Its timer runs on from one request to the next.
type departureWatch struct {
	mutex           sync.Mutex // guards all fields
	wanted, running bool
	movesSeen       uint32
}

func (w *departureWatch) start(conn *clientConn) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.wanted = true; !w.running {
		w.schedule(conn)
	}
}

func (w *departureWatch) stop() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.wanted = false
}

func (w *departureWatch) schedule(conn *clientConn) {
	w.running, w.movesSeen = true, conn.moves.Load()
	time.AfterFunc(hangUpGrace, func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		switch w.running = false; {
		case !w.wanted:
		case conn.moves.Load() == w.movesSeen && conn.urgent.Load() == 0 && conn.socket.HasHungUp():
			conn.end()
		default:
			w.schedule(conn)
		}
	})
}

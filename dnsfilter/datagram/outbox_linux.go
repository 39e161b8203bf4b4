package datagram

import (
	"net"
	"runtime"
	"sync"

	"golang.org/x/net/ipv4"
)

// outbox gathers the late replies that are ready at one moment, since upstream
// answers come in bursts and one system call can send them all.
type outbox struct {
	mutex sync.Mutex // guards open
	open  *parcel
}

// parcel is replies that leave together. It is reused with its buffers.
type parcel struct {
	count    int
	messages [batchSize]ipv4.Message
	payloads [batchSize][1][]byte
	peers    [batchSize]net.UDPAddr
}

var parcels = sync.Pool{New: func() any { return new(parcel) }}

// Send sends a reply that was not ready when the handler returned. It does not keep reply.
func (s *Socket) Send(reply []byte, path Path) {
	own := s.late.add(reply, path, s.sourceFor(path))
	if own == nil {
		return
	}
	runtime.Gosched() // so that goroutines that are ready to run can add theirs
	s.late.seal(own)
	for left := own.messages[:own.count]; len(left) > 0; {
		// A reply that cannot be sent is skipped, and its client asks again.
		sent, _ := s.batched.WriteBatch(left, 0)
		left = left[max(sent, 1):]
	}
	own.count = 0
	parcels.Put(own)
}

// add puts a reply in the open parcel. If it had to open one, it returns that
// for the caller to send.
func (o *outbox) add(reply []byte, path Path, control []byte) (opened *parcel) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.open == nil || o.open.count == batchSize {
		opened = parcels.Get().(*parcel)
		o.open = opened
	}
	payload, peer := &o.open.payloads[o.open.count], &o.open.peers[o.open.count]
	payload[0] = append(payload[0][:0], reply...)
	ip := path.Peer.Addr().As16()
	*peer = net.UDPAddr{IP: append(peer.IP[:0], ip[:]...), Port: int(path.Peer.Port()), Zone: path.Peer.Addr().Zone()}
	o.open.messages[o.open.count] = ipv4.Message{Buffers: payload[:], OOB: control, Addr: peer}
	o.open.count++
	return opened
}

func (o *outbox) seal(p *parcel) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.open == p {
		o.open = nil
	}
}

package dnsbench

import (
	"cmp"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"golang.org/x/net/ipv4"
)

const (
	// window is how many queries a flood keeps open. Every server's default socket buffer holds them.
	window = 192
	// burst is how many datagrams one system call moves.
	burst = 64
	// patience is how long silence lasts before the open queries count as lost.
	patience = time.Second
	// pace is the rate of the runs that measure delay.
	pace = time.Second / 10_000

	dontWait = 0x40 // Linux's MSG_DONTWAIT
)

// udpClient sends from one address or from many.
type udpClient struct {
	conn    *ipv4.PacketConn
	server  net.Addr
	sources [][]byte // control messages, which are used in turn
	turn    int
	in, out []ipv4.Message
}

func newUDPClient(server netip.AddrPort, addresses int) (*udpClient, error) {
	conn, err := net.ListenUDP("udp4", nil)
	if err != nil {
		return nil, err
	}
	c := &udpClient{conn: ipv4.NewPacketConn(conn), server: net.UDPAddrFromAddrPort(server)}
	for i := range addresses {
		c.sources = append(c.sources, (&ipv4.ControlMessage{Src: net.IPv4(127, 0, 1, byte(1+i))}).Marshal())
	}
	c.in, c.out = make([]ipv4.Message, burst), make([]ipv4.Message, burst)
	for i := range c.in {
		c.in[i].Buffers = [][]byte{make([]byte, 512)}
	}
	return c, conn.SetReadBuffer(4 << 20)
}

// send hands the kernel the packets of each length as one buffer to cut up.
// That makes a query cost the load far less than it costs any server, which
// gets ordinary datagrams all the same.
func (c *udpClient) send(packets [][]byte) error {
	slices.SortFunc(packets, func(a, b []byte) int { return cmp.Compare(len(a), len(b)) })
	count := 0
	for ; len(packets) > 0; count++ {
		size, same := len(packets[0]), 1
		for same < len(packets) && len(packets[same]) == size {
			same++
		}
		c.turn = (c.turn + 1) % len(c.sources)
		control := appendSegmentSize(append(c.out[count].OOB[:0], c.sources[c.turn]...), size)
		c.out[count], packets = ipv4.Message{Buffers: packets[:same], OOB: control, Addr: c.server}, packets[same:]
	}
	for left := c.out[:count]; len(left) > 0; {
		sent, err := c.conn.WriteBatch(left, 0)
		if err != nil {
			return err
		}
		left = left[sent:]
	}
	return nil
}

// appendSegmentSize appends the UDP_SEGMENT control message of 64-bit Linux.
func appendSegmentSize(control []byte, size int) []byte {
	const length, levelUDP, typeSegment = 18, 17, 103
	order := binary.NativeEndian
	control = order.AppendUint32(order.AppendUint32(order.AppendUint64(control, length), levelUDP), typeSegment)
	return append(order.AppendUint16(control, uint16(size)), 0, 0, 0, 0, 0, 0)
}

// flood keeps the window full while goOn, which is told how many queries were sent, says so.
func flood(server netip.AddrPort, addresses int, next source, goOn func(sent int) bool) (tally, error) {
	c, err := newUDPClient(server, addresses)
	if err != nil {
		return tally{}, err
	}
	defer c.conn.Close()
	l, started, packets := newLedger(next, 1024), time.Now(), make([][]byte, 0, burst)
	for sent := 0; ; {
		// Topping up by less than half a burst would cost a system call for each few queries.
		for l.open <= window-burst/2 && goOn(sent) {
			for packets = packets[:0]; len(packets) < burst && l.open < window; sent++ {
				packets = append(packets, l.issue(started))
			}
			if err := c.send(packets); err != nil {
				return tally{}, err
			}
		}
		if l.open == 0 {
			l.elapsed = time.Since(started)
			return l.tally, nil
		}
		_ = c.conn.SetReadDeadline(time.Now().Add(patience))
		count, err := c.conn.ReadBatch(c.in, 0)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			l.giveUp()
		} else if err != nil {
			return tally{}, err
		}
		for _, message := range c.in[:max(count, 0)] {
			l.settle(message.Buffers[0][:message.N])
		}
	}
}

// paced sends at a steady rate, whether or not replies come. It polls rather
// than sleeps, so that the delays hold no wake-up of its own.
func paced(server netip.AddrPort, next source, goOn func() bool) (tally, error) {
	c, err := newUDPClient(server, 1)
	if err != nil {
		return tally{}, err
	}
	defer c.conn.Close()
	l, due := newLedger(next, 1<<16), time.Now()
	l.waits = make([]time.Duration, 0, len(l.entries))
	for sending := true; sending || l.open > 0 && time.Since(due) < patience; {
		if now := time.Now(); sending && !now.Before(due) {
			if err := c.send([][]byte{l.issue(now)}); err != nil {
				return tally{}, err
			}
			due, sending = due.Add(pace), goOn()
		}
		count, _ := c.conn.ReadBatch(c.in[:4], dontWait) // it fails while nothing has come
		for _, message := range c.in[:max(count, 0)] {
			if sent, found := l.settle(message.Buffers[0][:message.N]); found {
				l.waits = append(l.waits, time.Since(sent))
			}
		}
	}
	l.giveUp()
	return l.tally, nil
}

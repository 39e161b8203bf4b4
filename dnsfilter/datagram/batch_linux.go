package datagram

import (
	"encoding/binary"
	"net/netip"
	"runtime"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// batchSize is where a larger batch stops saving time.
const batchSize = 64

// message is the kernel's struct mmsghdr.
type message struct {
	header unix.Msghdr
	size   uint32
}

// slot is the memory of one datagram and its reply.
type slot struct {
	peer     unix.RawSockaddrInet6 // or the shorter RawSockaddrInet4
	control  [controlSize / 8]uint64
	in, out  unix.Iovec
	packet   [maxSize]byte
	outgoing []byte
}

// batch is one goroutine's means of serving a socket.
type batch struct {
	socket            *Socket
	handle            Handler
	received, replies [batchSize]message
	slots             [batchSize]slot
}

// Serve answers datagrams until the socket is closed. One goroutine serves
// while it keeps up, and calls in more, up to one a core, while it does not.
// Each has a handler of its own.
func (s *Socket) Serve(newHandler func() Handler) {
	raw, err := s.conn.SyscallConn()
	if err != nil {
		s.serveSingly(newHandler())
		return
	}
	backlog := make(chan struct{})
	defer close(backlog)
	for range runtime.GOMAXPROCS(0) - 1 {
		go s.assist(raw, backlog, newHandler)
	}
	b := s.newBatch(newHandler())
	// Read waits for the socket whenever this returns false.
	serve := func(fd uintptr) bool {
		count := b.receive(fd)
		if count == batchSize {
			select {
			case backlog <- struct{}{}:
			default:
			}
		}
		b.answer(fd, count)
		return count != 0
	}
	for raw.Read(serve) == nil {
		runtime.Gosched() // for the queries that were passed on
	}
}

func (s *Socket) assist(raw syscall.RawConn, backlog <-chan struct{}, newHandler func() Handler) {
	var b *batch
	var count int
	serve := func(fd uintptr) {
		count = b.receive(fd)
		b.answer(fd, count)
	}
	for range backlog {
		if b == nil {
			b = s.newBatch(newHandler())
		}
		for raw.Control(serve) == nil && count == batchSize {
			runtime.Gosched()
		}
	}
}

func (s *Socket) newBatch(handle Handler) *batch {
	b := &batch{socket: s, handle: handle}
	for i := range b.slots {
		slot, header := &b.slots[i], &b.received[i].header
		slot.in.Base = &slot.packet[0]
		slot.in.SetLen(maxSize)
		header.Name, header.Iov = (*byte)(unsafe.Pointer(&slot.peer)), &slot.in
		header.SetIovlen(1)
		if s.bound.IsUnspecified() {
			header.Control = (*byte)(unsafe.Pointer(&slot.control))
		}
		resetLengths(header)
	}
	return b
}

func resetLengths(header *unix.Msghdr) {
	header.Namelen = unix.SizeofSockaddrInet6
	if header.Control != nil {
		header.SetControllen(controlSize)
	}
}

// transfer makes a call that never blocks, so the scheduler need not hear of it.
func transfer(call, fd uintptr, messages []message) (int, syscall.Errno) {
	count, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(&messages[0])), uintptr(len(messages)), unix.MSG_DONTWAIT, 0, 0)
	return int(count), errno
}

// receive returns 0 if the socket is empty, and less after an error that passes.
func (b *batch) receive(fd uintptr) int {
	count, errno := transfer(unix.SYS_RECVMMSG, fd, b.received[:])
	if errno == unix.EAGAIN {
		return 0
	}
	return count
}

func (b *batch) answer(fd uintptr, count int) {
	replies := b.replies[:0]
	for i := range count {
		slot, received := &b.slots[i], &b.received[i]
		path := Path{slot.peerAddr(), b.socket.bound}
		if received.header.Control != nil && received.header.Controllen > 0 {
			path.Local = slot.turnDestinationIntoSource()
		}
		if slot.outgoing = b.handle(slot.outgoing[:0], slot.packet[:received.size], path); len(slot.outgoing) > 0 {
			slot.out.Base = &slot.outgoing[0]
			slot.out.SetLen(len(slot.outgoing))
			replies = append(replies, *received)
			replies[len(replies)-1].header.Iov = &slot.out
		}
		resetLengths(&received.header)
	}
	for len(replies) > 0 {
		// A reply that cannot be sent is skipped, and its client asks again.
		sent, _ := transfer(unix.SYS_SENDMMSG, fd, replies)
		replies = replies[max(sent, 1):]
	}
}

func (s *slot) peerAddr() netip.AddrPort {
	port := binary.BigEndian.Uint16((*[2]byte)(unsafe.Pointer(&s.peer.Port))[:])
	if s.peer.Family == unix.AF_INET {
		return netip.AddrPortFrom(netip.AddrFrom4((*unix.RawSockaddrInet4)(unsafe.Pointer(&s.peer)).Addr), port)
	}
	addr := netip.AddrFrom16(s.peer.Addr).Unmap()
	if s.peer.Scope_id != 0 {
		addr = addr.WithZone(strconv.Itoa(int(s.peer.Scope_id)))
	}
	return netip.AddrPortFrom(addr, port)
}

// turnDestinationIntoSource returns the address that was asked. The control
// message that tells it also sets a reply's source; the routes pick the interface.
func (s *slot) turnDestinationIntoSource() netip.Addr {
	header := (*unix.Cmsghdr)(unsafe.Pointer(&s.control))
	data := unsafe.Add(unsafe.Pointer(&s.control), unix.CmsgLen(0))
	if header.Level == unix.IPPROTO_IP {
		info := (*unix.Inet4Pktinfo)(data)
		info.Ifindex = 0
		return netip.AddrFrom4(info.Spec_dst)
	}
	info := (*unix.Inet6Pktinfo)(data)
	addr := netip.AddrFrom16(info.Addr).Unmap()
	if !addr.IsLinkLocalUnicast() {
		info.Ifindex = 0
	}
	return addr
}

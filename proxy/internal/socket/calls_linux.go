package socket

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

type calls struct {
	raw           syscall.RawConn
	receive, send call
}

// call holds one direction's arguments and results, so that none is allocated.
type call struct {
	mutex   sync.Mutex // held for the whole call
	attempt func(fd uintptr) (finished bool)
	buffer  []byte
	done    int
	errno   syscall.Errno
}

func (c *calls) prepare(conn *net.TCPConn) {
	c.raw, _ = conn.SyscallConn() // it fails only for a zero TCPConn
	c.receive.attempt, c.send.attempt = c.receive.receive, c.send.send
}

// transfer makes one system call, and reports whether it succeeded.
func (c *call) transfer(trap, fd, flags uintptr) bool {
	for rest := c.buffer[c.done:]; ; {
		n, _, errno := unix.RawSyscall6(trap, fd, uintptr(unsafe.Pointer(&rest[0])), uintptr(len(rest)), flags, 0, 0)
		if c.errno = errno; errno == 0 {
			c.done += int(n)
		}
		if errno != unix.EINTR {
			return errno == 0
		}
	}
}

func (c *call) receive(fd uintptr) bool {
	return c.transfer(unix.SYS_RECVFROM, fd, 0) || c.errno != unix.EAGAIN
}

func (c *call) send(fd uintptr) bool {
	for c.done < len(c.buffer) {
		if !c.transfer(unix.SYS_SENDTO, fd, unix.MSG_NOSIGNAL) {
			return c.errno != unix.EAGAIN
		}
	}
	return true
}

// run makes the call through wait, which retries whenever the socket is ready.
func (c *call) run(name string, buffer []byte, wait func(func(uintptr) bool) error) (int, error) {
	if len(buffer) == 0 {
		return 0, nil
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.buffer, c.done = buffer, 0
	err := wait(c.attempt)
	if c.buffer = nil; err == nil && c.errno != 0 {
		err = &net.OpError{Op: name, Net: "tcp", Err: os.NewSyscallError(name, c.errno)}
	}
	return c.done, err
}

func (c *Conn) Read(buffer []byte) (int, error) {
	n, err := c.calls.receive.run("read", buffer, c.calls.raw.Read)
	if n == 0 && err == nil && len(buffer) > 0 {
		err = io.EOF
	}
	return n, err
}

func (c *Conn) Write(buffer []byte) (int, error) {
	return c.calls.send.run("write", buffer, c.calls.raw.Write)
}

// HasHungUp reports whether the peer has stopped sending. It reads nothing.
func (c *Conn) HasHungUp() bool {
	asked := []unix.PollFd{{Events: unix.POLLRDHUP}}
	err := c.calls.raw.Control(func(fd uintptr) {
		asked[0].Fd = int32(fd)
		_, _ = unix.Poll(asked, 0) // a failure reports no event
	})
	return err != nil || asked[0].Revents != 0
}

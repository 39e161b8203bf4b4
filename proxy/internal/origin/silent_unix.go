//go:build unix

package origin

import (
	"errors"
	"net"
	"syscall"
)

// isSilent reports whether socket is open and has nothing to read.
func isSilent(socket *net.TCPConn) (silent bool) {
	raw, err := socket.SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) {
		_, err := syscall.Read(int(fd), make([]byte, 1))
		silent = errors.Is(err, syscall.EAGAIN)
	}) == nil && silent
}

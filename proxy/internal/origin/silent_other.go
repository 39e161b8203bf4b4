//go:build !unix

package origin

import (
	"errors"
	"net"
	"os"
	"time"
)

// isSilent reports whether socket is open and has nothing to read.
func isSilent(socket *net.TCPConn) bool {
	_ = socket.SetReadDeadline(time.Now().Add(time.Millisecond)) // the read reports a closed conn
	_, err := socket.Read(make([]byte, 1))
	return errors.Is(err, os.ErrDeadlineExceeded) && socket.SetReadDeadline(time.Time{}) == nil
}

// Package socket owns the proxy's reads and writes on TCP connections. On Linux
// they bypass the scheduler's bookkeeping for calls that might block: these
// never do, and on a busy core that bookkeeping hands the work from thread to thread.
package socket

import "net"

// Conn is a TCP connection. Read and Write behave as those of net.TCPConn.
type Conn struct {
	*net.TCPConn
	calls calls
}

// Wrap takes conn over.
func Wrap(conn *net.TCPConn) *Conn {
	c := &Conn{TCPConn: conn}
	c.calls.prepare(conn)
	return c
}

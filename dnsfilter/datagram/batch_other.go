//go:build !linux

package datagram

// Serve answers datagrams until the socket is closed.
func (s *Socket) Serve(newHandler func() Handler) { s.serveSingly(newHandler()) }

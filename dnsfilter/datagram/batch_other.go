//go:build !linux

package datagram

// Serve answers datagrams until the socket is closed.
func (s *Socket) Serve(newHandler func() Handler) { s.serveSingly(newHandler()) }

type outbox struct{}

// Send sends a reply that was not ready when the handler returned.
func (s *Socket) Send(reply []byte, path Path) { s.sendSingly(reply, path) }

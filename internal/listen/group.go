// Package listen owns the daemon's listening sockets: opening them, saying who
// holds a port that is taken, and changing them on reload, all or nothing.
package listen

import (
	"io"
	"net/netip"
	"slices"
)

// Change is a prepared change that cannot fail any more. Exactly one of Commit
// and Abort is called. The zero value changes nothing.
type Change struct{ commits, aborts []func() }

// OnCommit adds a step to Commit.
func (c *Change) OnCommit(step func()) { c.commits = append(c.commits, step) }

// OnAbort adds a step to Abort.
func (c *Change) OnAbort(step func()) { c.aborts = append(c.aborts, step) }

// Commit puts the change into effect, in the order in which it was prepared.
func (c *Change) Commit() {
	for _, step := range c.commits {
		step()
	}
}

// Abort releases whatever was prepared.
func (c *Change) Abort() {
	for _, step := range slices.Backward(c.aborts) {
		step()
	}
}

// Group is the sockets of one config key. A socket whose address stays across
// a reload is left alone, so it loses no client. A Group is used by one
// goroutine at a time.
type Group[Socket io.Closer] struct {
	Open func(netip.AddrPort) (Socket, error)
	// Serve runs in a goroutine of its own, and returns once its socket is closed.
	Serve func(Socket)

	sockets map[netip.AddrPort]Socket
}

// Prepare opens the addresses that are new. Committing the change serves them
// and closes those that are no longer wanted.
func (g *Group[Socket]) Prepare(change *Change, addresses []netip.AddrPort) error {
	next := make(map[netip.AddrPort]Socket, len(addresses))
	for _, address := range addresses {
		socket, kept := g.sockets[address]
		if !kept {
			var err error
			if socket, err = g.Open(address); err != nil {
				return err
			}
			change.OnAbort(func() { _ = socket.Close() })
			change.OnCommit(func() { go g.Serve(socket) })
		}
		next[address] = socket
	}
	change.OnCommit(func() { g.replace(next) })
	return nil
}

// Close closes every socket.
func (g *Group[Socket]) Close() { g.replace(nil) }

func (g *Group[Socket]) replace(next map[netip.AddrPort]Socket) {
	for address, socket := range g.sockets {
		if _, kept := next[address]; !kept {
			_ = socket.Close() // nothing is lost if it was closed already
		}
	}
	g.sockets = next
}

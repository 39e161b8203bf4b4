package firewall

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

const (
	// rangesPerMessage keeps a list of elements below the 64 KiB at which
	// netlink cuts it without a word.
	rangesPerMessage = 250
	// batchBuffer has room for the largest table, which goes in one write.
	batchBuffer = 32 << 20
	// kernelTimeout ends a wait for replies that the kernel had to drop.
	kernelTimeout = 10 * time.Second
)

// connect returns a connection that opens a socket for each call.
func connect() *nftables.Conn {
	conn, _ := nftables.New(nftables.WithSockOptions(func(socket *netlink.Conn) error { // only a lasting one can fail
		return errors.Join(socket.SetWriteBuffer(batchBuffer), socket.SetReadBuffer(batchBuffer), socket.SetDeadline(time.Now().Add(kernelTimeout)))
	}))
	return conn
}

func explain(action string, err error) error {
	if joined, several := errors.Unwrap(err).(interface{ Unwrap() []error }); several {
		err = joined.Unwrap()[len(joined.Unwrap())-1] // a batch fails once for each message
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("%s: %w; it needs root, or CAP_NET_ADMIN and CAP_NET_RAW", action, err)
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.EOPNOTSUPP), errors.Is(err, unix.EPROTONOSUPPORT):
		return fmt.Errorf("%s: %w; the kernel needs nftables with NAT, reject, fib and conntrack zones, and nfnetlink_log", action, err)
	}
	return fmt.Errorf("%s: %w", action, err)
}

// Install replaces the table in one step, and starts its lease. The devices at
// the excused addresses are left alone.
func Install(p *Plan, excused []netip.Addr) error {
	t, conn := newTable(p), connect()
	conn.AddTable(kernelTable) // so that there is one to delete
	conn.DelTable(kernelTable)
	conn.AddTable(kernelTable)
	for _, s := range t.sets {
		if err := s.install(conn); err != nil {
			return fmt.Errorf("writing the set %s: %w", s.Name, err)
		}
	}
	for _, c := range t.chains {
		conn.AddChain(&c.Chain)
	}
	for _, c := range t.chains {
		for _, r := range c.rules {
			var exprs []expr.Any
			for _, part := range r {
				exprs = append(exprs, part.exprs...)
			}
			conn.AddRule(&nftables.Rule{Table: kernelTable, Chain: &c.Chain, Exprs: exprs})
		}
	}
	if err := refill(conn, p, excused); err != nil {
		return err
	}
	return explain("installing the rules", conn.Flush())
}

func (s *set) install(conn *nftables.Conn) error {
	err := conn.AddSet(&s.Set, nil)
	for elements := range slices.Chunk(s.elements, rangesPerMessage) {
		err = errors.Join(err, conn.SetAddElements(&s.Set, elements))
	}
	for ranges := range slices.Chunk(s.ranges, rangesPerMessage) {
		elements := make([]nftables.SetElement, 0, 2*len(ranges))
		for _, r := range ranges {
			elements = append(elements, nftables.SetElement{Key: r.From().AsSlice()})
			if end := r.To().Next(); end.IsValid() {
				elements = append(elements, nftables.SetElement{Key: end.AsSlice(), IntervalEnd: true})
			}
		}
		err = errors.Join(err, conn.SetAddElements(&s.Set, elements))
	}
	return err
}

// Renew starts the lease anew, and replaces the excused addresses.
func Renew(p *Plan, excused []netip.Addr) error {
	conn := connect()
	if err := refill(conn, p, excused); err != nil {
		return err
	}
	return explain("renewing the rules", conn.Flush())
}

func refill(conn *nftables.Conn, p *Plan, excused []netip.Addr) (err error) {
	contents := map[string][]nftables.SetElement{
		lanSet: interfaceElements(p.Interfaces), uplinkSet: interfaceElements(p.Uplinks), excusedSets + ipv4.version: nil, excusedSets + ipv6.version: nil,
	}
	for _, addr := range excused {
		name := excusedSets + familyOf(addr).version
		contents[name] = append(contents[name], nftables.SetElement{Key: addr.AsSlice()})
	}
	for name, all := range contents {
		conn.FlushSet(setNamed(name))
		for elements := range slices.Chunk(all, rangesPerMessage) {
			err = errors.Join(err, conn.SetAddElements(setNamed(name), elements))
		}
	}
	return err
}

func setNamed(name string) *nftables.Set { return &nftables.Set{Table: kernelTable, Name: name} }

// Spare lets a client reach a rejected address for a minute.
func Spare(client, destination netip.Addr) error {
	conn, spared := connect(), setNamed(sparedSets+familyOf(client).version)
	if err := conn.SetAddElements(spared, []nftables.SetElement{{Key: append(client.AsSlice(), destination.AsSlice()...)}}); err != nil {
		return err
	}
	return explain("sparing a device", conn.Flush())
}

// Remove deletes the table, if there is one.
func Remove() error {
	conn := connect()
	conn.AddTable(kernelTable)
	conn.DelTable(kernelTable)
	return explain("removing the rules", conn.Flush())
}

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

// Install replaces the table in one step, and starts its lease on the
// interfaces in inForce.
func Install(p *Plan, inForce []string) error {
	t, conn := newTable(p, inForce), connect()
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

// Renew starts the lease anew on the interfaces in inForce, and ends it on the rest.
func Renew(inForce []string) error {
	conn, lan := connect(), &nftables.Set{Table: kernelTable, Name: lanSet}
	conn.FlushSet(lan)
	if len(inForce) > 0 {
		if err := conn.SetAddElements(lan, interfaceElements(inForce)); err != nil {
			return err
		}
	}
	return explain("renewing the rules", conn.Flush())
}

// Spare lets a client reach a listed address for a minute.
func Spare(client, destination netip.Addr) error {
	conn, spared := connect(), &nftables.Set{Table: kernelTable, Name: sparedSets + familyOf(client).version}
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

// Passages returns the installed table's counts for Loopback and for each
// interface, or ErrMissing.
func Passages() (map[string]Passage, error) {
	offered, err := readCounts(offeredChain)
	if err != nil {
		return nil, err
	}
	admitted, err := readCounts(admittedChain)
	passages := map[string]Passage{}
	for counted := range offered {
		passages[counted] = Passage{offered[counted], admitted[counted]}
	}
	return passages, err
}

func readCounts(chain string) (map[string]uint64, error) {
	rules, err := connect().GetRules(kernelTable, &nftables.Chain{Name: chain})
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return nil, explain("reading the rules", err)
	} else if len(rules) == 0 {
		return nil, ErrMissing
	}
	counts, counted := map[string]uint64{}, ""
	for _, r := range rules {
		for _, part := range r.Exprs {
			switch part := part.(type) {
			case *expr.Cmp:
				counted = unix.ByteSliceToString(part.Data)
			case *expr.Counter:
				counts[counted] = part.Packets
			}
		}
	}
	return counts, nil
}

// InForce returns the interfaces on which the lease holds.
func InForce() (interfaces []string, err error) {
	elements, err := connect().GetSetElements(&nftables.Set{Table: kernelTable, Name: lanSet})
	for _, element := range elements {
		interfaces = append(interfaces, unix.ByteSliceToString(element.Key))
	}
	return interfaces, explain("reading the lease", err)
}

// StatelessInputChains names the other tables' input chains that turn packets
// away in a table that never asks whether a connection is already established.
// Such a chain stops redirected connections.
func StatelessInputChains() (names []string, err error) {
	conn := connect()
	chains, err := conn.ListChains()
	if err != nil {
		return nil, explain("reading the other tables", err)
	}
	stateful, strict := map[nftables.Table]bool{}, map[nftables.Table]bool{}
	for _, c := range chains {
		rules, err := conn.GetRules(c.Table, c)
		stateful[*c.Table] = stateful[*c.Table] || err != nil // what cannot be read gets the benefit of the doubt
		for _, r := range rules {
			for _, part := range r.Exprs {
				switch part := part.(type) {
				case *expr.Ct, *expr.Match: // iptables' conntrack match is among the second
					stateful[*c.Table] = true
				case *expr.Reject:
					strict[*c.Table] = true
				case *expr.Verdict:
					strict[*c.Table] = strict[*c.Table] || part.Kind == expr.VerdictDrop
				}
			}
		}
	}
	for _, c := range chains {
		family, isIP := familyNames[c.Table.Family]
		isInput := isIP && c.Hooknum != nil && *c.Hooknum == *nftables.ChainHookInput
		if isInput && !stateful[*c.Table] && (strict[*c.Table] || c.Policy != nil && *c.Policy == nftables.ChainPolicyDrop) {
			names = append(names, family+" "+c.Table.Name+" "+c.Name)
		}
	}
	return names, nil
}

var familyNames = map[nftables.TableFamily]string{
	nftables.TableFamilyINet: "inet", nftables.TableFamilyIPv4: "ip", nftables.TableFamilyIPv6: "ip6",
}

package firewall

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"net/netip"
	"time"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// Installed returns the fingerprint of the table in the kernel, or ErrMissing.
// It reads the messages itself, as the library cannot parse all of our rules.
func Installed() (Fingerprint, error) {
	conn, err := netlink.Dial(unix.NETLINK_NETFILTER, nil)
	if err != nil {
		return Fingerprint{}, explain("reading the rules", err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(kernelTimeout)) // it fails only on a closed one
	// Each of these messages has its table's name first, as attribute 1.
	ours, _ := netlink.MarshalAttributes([]netlink.Attribute{{Type: unix.NFTA_RULE_TABLE, Data: []byte(TableName + "\x00")}})
	digest, hasRules := sha256.New(), false
	for _, kind := range []netlink.HeaderType{unix.NFT_MSG_GETTABLE, unix.NFT_MSG_GETCHAIN, unix.NFT_MSG_GETRULE} {
		messages, err := conn.Execute(netlink.Message{
			Header: netlink.Header{Type: unix.NFNL_SUBSYS_NFTABLES<<8 | kind, Flags: netlink.Request | netlink.Dump},
			Data:   append([]byte{unix.NFPROTO_INET, unix.NFNETLINK_V0, 0, 0}, ours...),
		})
		if err != nil {
			return Fingerprint{}, explain("reading the rules", err)
		}
		for _, message := range messages {
			// The header is left out, as it counts every change to any table.
			if body := message.Data[min(netfilterHeaderSize, len(message.Data)):]; bytes.HasPrefix(body, ours) {
				digest.Write(body)
				hasRules = kind == unix.NFT_MSG_GETRULE
			}
		}
	}
	if !hasRules {
		return Fingerprint{}, ErrMissing
	}
	return Fingerprint(digest.Sum(nil)), nil
}

// readPair calls use for each address in a pair of sets.
func readPair(pair string, use func(addr netip.Addr, packets uint64)) error {
	for _, f := range families {
		elements, err := connect().GetSetElements(setNamed(pair + f.version))
		if err != nil {
			return explain("reading the set "+pair, err)
		}
		for _, element := range elements {
			addr, _ := netip.AddrFromSlice(element.Key)
			if element.Counter == nil {
				element.Counter = &expr.Counter{}
			}
			use(addr, element.Counter.Packets)
		}
	}
	return nil
}

// Passages returns the counts of each path that was lately used.
func Passages() (passages map[Path]Passage, err error) {
	passages = map[Path]Passage{}
	for _, passed := range []bool{false, true} {
		// In this order, a packet that comes in between does not look lost.
		err = errors.Join(err, readPair(counts(passed, false), func(addr netip.Addr, packets uint64) {
			passages[Path{addr, passed}] = Passage{Offered: packets}
		}), readPair(counts(passed, true), func(addr netip.Addr, packets uint64) {
			if passage, offered := passages[Path{addr, passed}]; offered {
				passages[Path{addr, passed}] = Passage{passage.Offered, packets}
			}
		}))
	}
	return passages, err
}

// Excused returns the addresses that are left alone because the firewall stops their packets.
func Excused() (addrs []netip.Addr, err error) {
	err = readPair(excusedSets, func(addr netip.Addr, _ uint64) { addrs = append(addrs, addr) })
	return addrs, err
}

// InForce returns the interfaces on which the lease holds.
func InForce() (interfaces []string, err error) {
	elements, err := connect().GetSetElements(setNamed(lanSet))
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

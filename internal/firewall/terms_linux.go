package firewall

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"phishguard/internal/config"
)

// term is a part of a rule, both as nft writes it and as the kernel takes it.
// So what is shown cannot drift from what is installed.
type term struct {
	text  string
	exprs []expr.Any
}

func newTerm(text string, exprs ...expr.Any) term { return term{text, exprs} }

// after puts a test that the text implies in front of a term.
func (t term) after(implied term) term { return term{t.text, slices.Concat(implied.exprs, t.exprs)} }

const loopback = "lo"

const (
	register       = unix.NFT_REG_1
	secondRegister = unix.NFT_REG_2
)

func meta(key expr.MetaKey) expr.Any { return &expr.Meta{Key: key, Register: register} }
func equals(data ...byte) expr.Any   { return &expr.Cmp{Register: register, Data: data} }
func differs(data ...byte) expr.Any {
	return &expr.Cmp{Op: expr.CmpOpNeq, Register: register, Data: data}
}
func masked(mask ...byte) expr.Any {
	return &expr.Bitwise{SourceRegister: register, DestRegister: register, Len: uint32(len(mask)), Mask: mask, Xor: make([]byte, len(mask))}
}
func inSet(name string, invert bool) expr.Any {
	return &expr.Lookup{SourceRegister: register, SetName: name, Invert: invert}
}

func native16(n uint16) []byte  { return binary.NativeEndian.AppendUint16(nil, n) }
func native32(n uint32) []byte  { return binary.NativeEndian.AppendUint32(nil, n) }
func portBytes(n uint16) []byte { return binary.BigEndian.AppendUint16(nil, n) }

func interfaceBytes(name string) []byte {
	padded := make([]byte, unix.IFNAMSIZ)
	copy(padded, name)
	return padded
}

func from(name string) term {
	return newTerm(fmt.Sprintf("iifname %q", name), meta(expr.MetaKeyIIFNAME), equals(interfaceBytes(name)...))
}

var (
	fromLAN       = newTerm("iifname @"+lanSet, meta(expr.MetaKeyIIFNAME), inSet(lanSet, false))
	notFromLAN    = newTerm("iifname != @"+lanSet, meta(expr.MetaKeyIIFNAME), inSet(lanSet, true))
	notToUplink   = newTerm("oifname != @"+uplinkSet, meta(expr.MetaKeyOIFNAME), inSet(uplinkSet, true))
	notToLoopback = newTerm(`oifname != "lo"`, meta(expr.MetaKeyOIFNAME), differs(interfaceBytes(loopback)...))
	notForUsAlone = newTerm("meta pkttype != host", meta(expr.MetaKeyPKTTYPE), differs(unix.PACKET_HOST))
	toIPsec       = newTerm("rt ipsec exists", &expr.Rt{Register: register, Key: routeHasIPsec}, equals(1))
	hasNoRoute    = newTerm("fib daddr oif missing",
		&expr.Fib{Register: register, FlagDADDR: true, ResultOIF: true, FlagPRESENT: true}, equals(0, 0, 0, 0))

	isNew        = connectionHas("ct state new", expr.CtKeySTATE, expr.CtStateBitNEW)
	isRedirected = connectionHas("ct status dnat", expr.CtKeySTATUS, statusDNAT)
	isReply      = newTerm("ct direction reply", &expr.Ct{Key: expr.CtKeyDIRECTION, Register: register}, equals(1))
	isNoSYN      = newTerm("tcp flags & (syn | ack) != syn",
		&expr.Payload{DestRegister: register, Base: expr.PayloadBaseTransportHeader, Offset: 13, Len: 1},
		masked(flagSYN|flagACK), differs(flagSYN)).after(tcp.is())
	isPassed = newTerm(fmt.Sprintf("meta priority %x:%x", passedPriority>>16, passedPriority&0xffff),
		meta(expr.MetaKeyPRIORITY), equals(native32(passedPriority)...))

	accept  = newTerm("accept", &expr.Verdict{Kind: expr.VerdictAccept})
	drop    = newTerm("drop", &expr.Verdict{Kind: expr.VerdictDrop})
	counter = newTerm("counter", &expr.Counter{})
	reset   = newTerm("reject with tcp reset", &expr.Reject{Type: unix.NFT_REJECT_TCP_RST}).after(tcp.is())
	reject  = newTerm("reject", &expr.Reject{Type: unix.NFT_REJECT_ICMPX_UNREACH, Code: unix.NFT_REJECT_ICMPX_PORT_UNREACH})
)

// The kernel's numbers, where the libraries have no name for them.
const (
	routeHasIPsec    = 4
	statusDNAT       = 1 << 5
	flagSYN, flagACK = 0x02, 0x10
)

func connectionHas(text string, key expr.CtKey, bit uint32) term {
	return newTerm(text, &expr.Ct{Key: key, Register: register}, masked(native32(bit)...), differs(0, 0, 0, 0))
}

func setZone(zone uint16) term {
	return newTerm(fmt.Sprint("ct zone set ", zone), &expr.Immediate{Register: register, Data: native16(zone)},
		&expr.Ct{Key: expr.CtKeyZONE, Register: register, SourceRegister: true})
}

func goTo(chain string) term {
	return newTerm("goto "+chain, &expr.Verdict{Kind: expr.VerdictGoto, Chain: chain})
}

func jump(chain string) term {
	return newTerm("jump "+chain, &expr.Verdict{Kind: expr.VerdictJump, Chain: chain})
}

func limit(over bool, perSecond uint64, burst uint32) term {
	text := map[bool]string{true: "over "}[over]
	return newTerm(fmt.Sprintf("limit rate %s%d/second burst %d packets", text, perSecond, burst),
		&expr.Limit{Type: expr.LimitTypePkts, Over: over, Rate: perSecond, Unit: expr.LimitTimeSecond, Burst: burst})
}

// report copies the packet to the gate.
func report(kind Kind, group uint16) term {
	return newTerm(fmt.Sprintf("log prefix %q group %d", kind, group),
		&expr.Log{Key: 1<<unix.NFTA_LOG_PREFIX | 1<<unix.NFTA_LOG_GROUP, Data: []byte(kind), Group: group})
}

func sourceMAC(text string, test expr.Any) term {
	return newTerm("ether saddr "+text, meta(expr.MetaKeyIIFTYPE), equals(native16(unix.ARPHRD_ETHER)...),
		&expr.Payload{DestRegister: register, Base: expr.PayloadBaseLLHeader, Offset: 6, Len: 6}, test)
}

func fromClient(client config.Client) term {
	if client.Prefix.IsValid() {
		return familyOf(client.Prefix.Addr()).source().within(client.Prefix)
	}
	return sourceMAC(client.MAC.String(), equals(client.MAC[:]...))
}

type protocol struct {
	name   string
	number byte
}

var (
	tcp       = protocol{"tcp", unix.IPPROTO_TCP}
	udp       = protocol{"udp", unix.IPPROTO_UDP}
	protocols = []protocol{tcp, udp}
)

func (p protocol) is() term {
	return newTerm("meta l4proto "+p.name, meta(expr.MetaKeyL4PROTO), equals(p.number))
}

func portAt(offset uint32) expr.Any {
	return &expr.Payload{DestRegister: register, Base: expr.PayloadBaseTransportHeader, Offset: offset, Len: 2}
}

func (p protocol) fromPort(port uint16) term {
	return newTerm(fmt.Sprint(p.name, " sport ", port), portAt(0), equals(portBytes(port)...)).after(p.is())
}

func (p protocol) toPort(port uint16) term {
	return newTerm(fmt.Sprint(p.name, " dport ", port), portAt(2), equals(portBytes(port)...)).after(p.is())
}

func (p protocol) toPorts(first, last uint16) term {
	return newTerm(fmt.Sprintf("%s dport %d-%d", p.name, first, last), portAt(2),
		&expr.Cmp{Op: expr.CmpOpGte, Register: register, Data: portBytes(first)},
		&expr.Cmp{Op: expr.CmpOpLte, Register: register, Data: portBytes(last)}).after(p.is())
}

type family struct {
	name, version string
	number        byte
	keyType       nftables.SetDatatype
	sourceOffset  uint32
}

var (
	ipv4     = family{"ip", "4", unix.NFPROTO_IPV4, nftables.TypeIPAddr, 12}
	ipv6     = family{"ip6", "6", unix.NFPROTO_IPV6, nftables.TypeIP6Addr, 8}
	families = []family{ipv4, ipv6}
)

func familyOf(addr netip.Addr) family {
	if addr.Is4() {
		return ipv4
	}
	return ipv6
}

func (f family) is() term {
	return newTerm("meta nfproto ipv"+f.version, meta(expr.MetaKeyNFPROTO), equals(f.number))
}

// address is the source or the destination in a family's header.
type address struct {
	family
	text   string
	offset uint32
}

func (f family) source() address { return address{f, f.name + " saddr", f.sourceOffset} }
func (f family) destination() address {
	return address{f, f.name + " daddr", f.sourceOffset + f.keyType.Bytes}
}

func (a address) load(into uint32) expr.Any {
	return &expr.Payload{DestRegister: into, Base: expr.PayloadBaseNetworkHeader, Offset: a.offset, Len: a.keyType.Bytes}
}

// in tests against the family's half of a pair of sets.
func (a address) in(pair string) term {
	name := pair + a.version
	return newTerm(a.text+" @"+name, a.load(register), inSet(name, false)).after(a.is())
}

func (a address) within(prefix netip.Prefix) term {
	return newTerm(fmt.Sprint(a.text, " ", prefix), a.load(register),
		masked(net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())...), equals(prefix.Addr().AsSlice()...)).after(a.is())
}

// pairIn tests the source and the destination together.
func (f family) pairIn(pair string) term {
	name, source, destination := pair+f.version, f.source(), f.destination()
	next := unix.NFT_REG32_00 + f.keyType.Bytes/4
	return newTerm(source.text+" . "+destination.text+" @"+name, source.load(register), destination.load(next), inSet(name, false)).after(f.is())
}

// forEachSource keeps a limit or a counter for each source address.
func (f family) forEachSource(pair string, state term) term {
	name, source := pair+f.version, f.source()
	return newTerm(fmt.Sprintf("update @%s { %s %s }", name, source.text, state.text), source.load(register),
		&expr.Dynset{SrcRegKey: register, SetName: name, Operation: unix.NFT_DYNSET_OP_UPDATE, Exprs: state.exprs}).after(f.is())
}

// restoreDestination undoes a redirect.
func (f family) restoreDestination() term {
	destination := f.destination()
	write := &expr.Payload{
		OperationType: expr.PayloadWrite, SourceRegister: register, Base: expr.PayloadBaseNetworkHeader, Offset: destination.offset,
		Len: f.keyType.Bytes, CsumType: expr.CsumTypeInet, CsumOffset: 10, CsumFlags: unix.NFT_PAYLOAD_L4CSUM_PSEUDOHDR,
	}
	if f == ipv6 {
		// The library sends the flag only along with a header checksum, which IPv6
		// lacks. The flow label stands in: nothing reads it on the way to the daemon.
		write.CsumOffset = 2
	}
	return newTerm(fmt.Sprintf("%s set ct original %[1]s", destination.text), &expr.Ct{Key: expr.CtKeyDST, Register: register}, write).after(f.is())
}

// restorePort is restoreDestination for a TCP port.
var restorePort = newTerm("tcp dport set ct original proto-dst", &expr.Ct{Key: expr.CtKeyPROTODST, Register: register}, &expr.Payload{
	OperationType: expr.PayloadWrite, SourceRegister: register, Base: expr.PayloadBaseTransportHeader,
	Offset: 2, Len: 2, CsumType: expr.CsumTypeInet, CsumOffset: 16,
}).after(tcp.is())

func (f family) redirect(text string, load expr.Any, port uint16) term {
	return newTerm(fmt.Sprintf("dnat %s to %s", f.name, text), load, &expr.Immediate{Register: secondRegister, Data: portBytes(port)},
		&expr.NAT{Type: expr.NATTypeDestNAT, Family: uint32(f.number), RegAddrMin: register, RegProtoMin: secondRegister, Specified: true})
}

// redirectTo leaves packets of the other family alone.
func redirectTo(target netip.Addr, port uint16) term {
	return familyOf(target).redirect(netip.AddrPortFrom(target, port).String(), &expr.Immediate{Register: register, Data: target.AsSlice()}, port)
}

func (f family) redirectPort(port uint16) term {
	return f.redirect(fmt.Sprint(f.destination().text, " : ", port), f.destination().load(register), port)
}

func (f family) keepSource() term {
	return newTerm(fmt.Sprintf("snat %s to %s", f.name, f.source().text), f.source().load(register),
		&expr.NAT{Type: expr.NATTypeSourceNAT, Family: uint32(f.number), RegAddrMin: register}).after(f.is())
}

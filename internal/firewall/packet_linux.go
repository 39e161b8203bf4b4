package firewall

import (
	"encoding/binary"
	"net/netip"

	"golang.org/x/sys/unix"
)

// header is what the gate needs of an IP packet. Its slices are the packet's.
type header struct {
	source, destination netip.Addr
	addresses           []byte
	protocol            byte
	segment             []byte
}

func parseHeader(packet []byte) (h header, ok bool) {
	const ipv4Size, ipv6Size = 20, 40
	switch {
	case len(packet) >= ipv4Size && packet[0]>>4 == 4 && len(packet) >= 4*int(packet[0]&0xf):
		h = header{addresses: packet[12:ipv4Size], protocol: packet[9], segment: packet[4*int(packet[0]&0xf):]}
	case len(packet) >= ipv6Size && packet[0]>>4 == 6:
		h = header{addresses: packet[8:ipv6Size], protocol: packet[6], segment: packet[ipv6Size:]}
	default:
		return h, false
	}
	h.source, _ = netip.AddrFromSlice(h.addresses[:len(h.addresses)/2])
	h.destination, _ = netip.AddrFromSlice(h.addresses[len(h.addresses)/2:])
	return h, true
}

// finishChecksum completes a checksum that a virtual machine or a container
// left to the network card. Any other stays, so a damaged packet stays damaged.
func (h header) finishChecksum() {
	offset := 6
	if h.protocol == unix.IPPROTO_TCP {
		offset = 16
	} else if h.protocol != unix.IPPROTO_UDP {
		return
	}
	if len(h.segment) < offset+2 {
		return
	}
	field := h.segment[offset:]
	started := sum(h.addresses, uint32(h.protocol)+uint32(len(h.segment)))
	if binary.BigEndian.Uint16(field) != started {
		return
	}
	// A sum of zero is written as all ones, since UDP takes zero for none.
	if rest := ^sum(h.segment, 0); rest != 0 {
		binary.BigEndian.PutUint16(field, rest)
	} else {
		binary.BigEndian.PutUint16(field, 0xffff)
	}
}

// sum is the one's complement sum of RFC 1071.
func sum(bytes []byte, total uint32) uint16 {
	for i, b := range bytes {
		total += uint32(b) << (8 * (1 - i%2))
	}
	for total > 0xffff {
		total = total>>16 + total&0xffff
	}
	return uint16(total)
}

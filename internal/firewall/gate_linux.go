package firewall

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"phishguard/internal/config"
)

// From linux/netfilter/nfnetlink_log.h.
const (
	logConfigure = unix.NFNL_SUBSYS_ULOG<<8 | 1

	settingCommand, settingMode, settingBatch = 1, 2, 5
	commandBind, modeWholePacket              = 1, 2

	fieldInterface, fieldMAC, fieldPacket, fieldPrefix = 4, 8, 9, 10

	netfilterHeaderSize = 4
)

// gateBuffer holds a few thousand first packets.
const gateBuffer = 2 << 20

// Gate receives the packets that the table reports, and sends the taken ones back in.
type Gate struct {
	reports *netlink.Conn
	// senders holds a raw socket for each family that the kernel has.
	senders map[int]int
	closed  atomic.Bool
}

// OpenGate opens the gate of the table that has these ports.
func OpenGate(ports Ports) (*Gate, error) {
	g := &Gate{senders: map[int]int{}}
	err := g.openSenders()
	if err == nil {
		if g.reports, err = subscribe(ports.DNS); errors.Is(err, unix.EPERM) {
			err = fmt.Errorf("CAP_NET_ADMIN is missing, or another program has the nflog group %d: stop any other phishguard, or change intercept.first_port", ports.DNS)
		}
	}
	if err != nil {
		g.closeSenders()
		return nil, explain("intercepting traffic", err)
	}
	return g, nil
}

func (g *Gate) openSenders() error {
	for _, domain := range []int{unix.AF_INET, unix.AF_INET6} {
		// Such a socket only sends: the kernel gives it no traffic to read.
		socket, err := unix.Socket(domain, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.IPPROTO_RAW)
		if errors.Is(err, unix.EAFNOSUPPORT) {
			continue
		} else if err != nil {
			return err
		}
		g.senders[domain] = socket
		if err := unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_PRIORITY, passedPriority); err != nil {
			return err
		}
	}
	return nil
}

func (g *Gate) closeSenders() {
	for _, socket := range g.senders {
		_ = unix.Close(socket) // nothing was buffered
	}
}

func subscribe(group uint16) (*netlink.Conn, error) {
	settings, err := netlink.MarshalAttributes([]netlink.Attribute{
		{Type: settingCommand, Data: []byte{commandBind}},
		{Type: settingMode, Data: []byte{0, 0, 0, 0, modeWholePacket, 0}},
		{Type: settingBatch, Data: []byte{0, 0, 0, 1}},
	})
	if err != nil {
		return nil, err
	}
	conn, err := netlink.Dial(unix.NETLINK_NETFILTER, nil)
	if err != nil {
		return nil, err
	}
	_, err = conn.Send(netlink.Message{
		Header: netlink.Header{Type: logConfigure, Flags: netlink.Request | netlink.Acknowledge},
		Data:   slices.Concat([]byte{unix.AF_UNSPEC, unix.NFNETLINK_V0}, portBytes(group), settings),
	})
	if err == nil {
		_, err = conn.Receive() // a refusal comes before any packet can
	}
	if err == nil {
		// Packets past the buffer are lost as on a busy link, and sent again by their clients.
		err = errors.Join(conn.SetOption(netlink.NoENOBUFS, true), conn.SetReadBuffer(gateBuffer))
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// Run calls notice for each reported packet, and then passes it if it was
// taken. It returns nil once the gate is closed. notice must not block.
func (g *Gate) Run(notice func(Packet)) error {
	defer g.closeSenders()
	for {
		messages, err := g.reports.Receive()
		if g.closed.Load() {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading intercepted packets: %w", err)
		}
		for _, message := range messages {
			if message.Header.Type != netlink.Error && len(message.Data) > netfilterHeaderSize {
				g.handle(message.Data[netfilterHeaderSize:], notice)
			}
		}
	}
}

func (g *Gate) handle(attributes []byte, notice func(Packet)) {
	fields, err := netlink.NewAttributeDecoder(attributes)
	if err != nil {
		return
	}
	fields.ByteOrder = binary.BigEndian
	var (
		packet    Packet
		bytes     []byte
		arrivedOn uint32
	)
	for fields.Next() {
		switch fields.Type() {
		case fieldPrefix:
			packet.Kind = Kind(fields.String())
		case fieldInterface:
			arrivedOn = fields.Uint32()
		case fieldPacket:
			bytes = fields.Bytes()
		case fieldMAC: // a length, two bytes of padding, and the address
			if field := fields.Bytes(); len(field) >= 10 && int(field[1]) == len(packet.MAC) {
				packet.MAC = config.MAC(field[4:10])
			}
		}
	}
	header, ok := parseHeader(bytes)
	if !ok {
		return
	}
	packet.Source, packet.Destination = header.source, header.destination
	notice(packet)
	if packet.Kind == Taken {
		header.finishChecksum()
		g.send(bytes, header.destination, arrivedOn)
	}
}

// send routes the packet to this machine, whatever its header says, so it can
// never leave. One that is lost is sent again by its client.
func (g *Gate) send(packet []byte, destination netip.Addr, arrivedOn uint32) {
	domain, here := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: netip.IPv6Loopback().As16()})
	if destination.Is4() {
		domain, here = unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}
	} else if destination.IsLinkLocalUnicast() { // one of ours, which must keep its link
		here = &unix.SockaddrInet6{Addr: destination.As16(), ZoneId: arrivedOn}
	}
	if socket, found := g.senders[domain]; found {
		_ = unix.Sendto(socket, packet, 0, here)
	}
}

// Close ends Run, which must be called, before or after, to release the rest.
func (g *Gate) Close() error {
	g.closed.Store(true)
	return g.reports.Close()
}

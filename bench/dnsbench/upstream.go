package dnsbench

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"net"
	"net/netip"

	"github.com/miekg/dns"

	"phishguard/dnsfilter/datagram"
	"phishguard/dnsfilter/wire"
	"phishguard/internal/listen"
)

const optRecord = "\x00\x00\x29\x04\xd0\x00\x00\x00\x00\x00\x00"

var upstreamAddr = netip.MustParseAddrPort("127.0.0.1:5300")

// startUpstream serves an answer for every name, which follows from the name alone.
func startUpstream() (stop func(), err error) {
	conn, err := listen.UDP(upstreamAddr)
	if err != nil {
		return nil, err
	}
	listener, err := listen.TCP(upstreamAddr)
	if err != nil {
		return nil, err
	}
	socket := datagram.New(conn)
	go socket.Serve(newAnswerer)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serveStream(conn)
		}
	}()
	return func() { _, _ = socket.Close(), listener.Close() }, nil
}

func newAnswerer() datagram.Handler {
	return func(out, packet []byte, _ datagram.Path) []byte { return appendAnswer(out, packet) }
}

// BareArgument and an address make the benchmark's program call ServeBare.
const BareArgument = "serve-bare-dns"

// ServeBare answers every query with no list, cache or check, on phishguard's
// batched socket. It shows how much of a rate is the kernel's limit.
func ServeBare(address string) error {
	parsed, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	conn, err := listen.UDP(parsed)
	if err == nil {
		datagram.New(conn).Serve(newAnswerer)
	}
	return err
}

func serveStream(conn net.Conn) {
	defer conn.Close()
	for packet, err := wire.ReadFrame(conn, nil); err == nil; packet, err = wire.ReadFrame(conn, packet) {
		_, _ = conn.Write(wire.Frame(appendAnswer(nil, packet))) // the next read fails too
	}
}

// questionOf returns the question section of a query or reply of the benchmark.
func questionOf(packet []byte) []byte {
	return packet[headerSize : headerSize+bytes.IndexByte(packet[headerSize:], 0)+5]
}

// appendData appends the data of the record that answers a question. It depends
// on the site, which a CNAME's target shares.
func appendData(out, question []byte) []byte {
	name, kind := question[:len(question)-4], binary.BigEndian.Uint16(question[len(question)-4:])
	for name[0] > 0 && name[0] < 5 && int(name[0])+2 < len(name) {
		name = name[1+name[0]:]
	}
	sum := crc32.ChecksumIEEE(name)
	switch kind {
	case dns.TypeAAAA:
		return binary.BigEndian.AppendUint32(append(out, "\x20\x01\x0d\xb8\x00\x00\x00\x00\x00\x00\x00\x00"...), sum)
	case dns.TypeHTTPS: // 1 . alpn=h2 ipv4hint=...
		out = append(out, "\x00\x01\x00"+"\x00\x01\x00\x03\x02h2"+"\x00\x04\x00\x04"...)
	}
	return append(out, 198, 18, byte(sum>>8), byte(sum))
}

func appendAnswer(out, packet []byte) []byte {
	question, owner := questionOf(packet), headerSize
	out = append(append(out, packet[0], packet[1], 0x81, 0x80, 0, 1, 0, 0, 0, 0, 0, packet[11]), question...)
	record := func(kind []byte, data []byte) {
		out = append(append(out, 0xC0|byte(owner>>8), byte(owner)), kind...)
		out = append(append(out, 0, dns.ClassINET, 0, 0, 0x0E, 0x10, 0, byte(len(data))), data...)
		out[7]++
		owner = len(out) - len(data)
	}
	aliases := []string{"\x03www", "\x03cdn", "\x03box"}
	for at, label := range aliases {
		if !bytes.HasPrefix(question, []byte(label)) {
			continue
		}
		for _, next := range aliases[at+1:] {
			record([]byte{0, byte(dns.TypeCNAME)}, append([]byte(next), 0xC0, headerSize+4))
		}
	}
	var data [32]byte
	record(question[len(question)-4:][:2], appendData(data[:0], question))
	if packet[11] > 0 {
		out = append(out, optRecord...)
	}
	return out
}

// verdict is what a reply turned out to be.
type verdict int

const (
	right   verdict = iota
	stopped         // though it is not listed, as the classifier does to a few made-up names
	leaked          // answered, though it is listed
	wrong
	lost
	verdicts
)

// judge checks a reply's id, question, response code and final record.
func (q query) judge(reply []byte) verdict {
	question := questionOf(q.packet)
	if len(reply) < headerSize || !bytes.Equal(reply[:2], q.packet[:2]) || reply[2]&0x82 != 0x80 ||
		!bytes.HasPrefix(reply[headerSize:], question) {
		return wrong
	}
	var buffer [32]byte
	rcode := int(reply[3] & 0xF)
	data, err := lastAnswer(reply, headerSize+len(question))
	answered := rcode == dns.RcodeSuccess && bytes.Equal(data, appendData(buffer[:0], question))
	denied := rcode == dns.RcodeNameError || rcode == dns.RcodeSuccess && string(data) == "\x00\x00\x00\x00"
	switch {
	case err != nil || !answered && !denied:
		return wrong
	case q.listed == denied:
		return right
	case denied:
		return stopped
	}
	return leaked
}

func lastAnswer(reply []byte, at int) (data []byte, err error) {
	for range binary.BigEndian.Uint16(reply[6:]) {
		for at < len(reply) && reply[at] != 0 && reply[at] < 0xC0 {
			at += 1 + int(reply[at])
		}
		if at < len(reply) && reply[at] != 0 {
			at++
		}
		if at += 11; at > len(reply) || at+int(reply[at-1]) > len(reply) {
			return nil, io.ErrUnexpectedEOF
		}
		data = reply[at : at+int(reply[at-1])] // no record here has 256 bytes
		at += len(data)
	}
	return data, nil
}

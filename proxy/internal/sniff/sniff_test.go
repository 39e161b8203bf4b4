package sniff

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

func helloFrom(config *tls.Config) []byte {
	client, server := net.Pipe()
	defer server.Close()
	go func() { _ = tls.Client(client, config).Handshake() }()
	hello := make([]byte, 8192)
	n, _ := server.Read(hello)
	return hello[:n]
}

// packets is a connection that yields one piece a read.
type packets struct {
	net.Conn
	pieces [][]byte
}

func (p *packets) SetReadDeadline(time.Time) error { return nil }

func (p *packets) Read(buffer []byte) (int, error) {
	if len(p.pieces) == 0 {
		return 0, io.EOF
	}
	n := copy(buffer, p.pieces[0])
	if p.pieces[0] = p.pieces[0][n:]; len(p.pieces[0]) == 0 {
		p.pieces = p.pieces[1:]
	}
	return n, nil
}

// read returns the opening, and whether it and the unread rest make up all that was sent.
func read(pieces ...[]byte) (opening Opening, whole bool, err error) {
	sent, conn := bytes.Join(pieces, nil), &packets{pieces: pieces[1:]}
	opening, err = Read(conn, bytes.Clone(pieces[0]))
	rest, _ := io.ReadAll(conn)
	return opening, string(opening.Bytes)+string(rest) == string(sent), err
}

func cut(t *rapid.T, data []byte) (pieces [][]byte) {
	for len(data) > 0 {
		size := rapid.IntRange(1, len(data)).Draw(t, "size")
		pieces, data = append(pieces, data[:size]), data[size:]
	}
	return pieces
}

func TestAHelloIsReadHoweverItIsSplit(t *testing.T) {
	hello := helloFrom(&tls.Config{ServerName: "shop.example", NextProtos: []string{"h2"}})
	rapid.Check(t, func(t *rapid.T) {
		var records []byte
		for _, fragment := range cut(t, hello[recordHeaderLength:]) {
			records = append(binary.BigEndian.AppendUint16(append(records, hello[:3]...), uint16(len(fragment))), fragment...)
		}
		opening, whole, err := read(cut(t, append(records, "early data"...))...)
		if err != nil || !whole || opening.Protocol != TLS || opening.Name != "shop.example" || opening.NotWeb {
			t.Fatalf("got %q, whole %v, %v", opening.Name, whole, err)
		}
	})
}

func TestOpenings(t *testing.T) {
	hello := string(helloFrom(&tls.Config{ServerName: "shop.example"}))
	for text, want := range map[string]struct {
		protocol      Protocol
		name          string
		notWeb, fails bool
	}{
		hello: {protocol: TLS, name: "shop.example"},
		string(helloFrom(&tls.Config{ServerName: "203.0.113.1", NextProtos: []string{"imap"}})): {protocol: TLS, notWeb: true},
		hello[:len(hello)-1]: {fails: true},
		hello[:3] + "\x00\x04" + hello[5:9] + "\x15\x03\x03\x00\x02\x01\x00":                      {fails: true},
		"\x16\x03\x01\x00\x04\x01\xff\xff\xff" + strings.Repeat("\x16\x03\x01\x00\x00", MaxBytes): {fails: true},
		"GET /a HTTP/1.1\r\nhost:  shop.example:80 \r\n\r\nbody":                                  {protocol: HTTP, name: "shop.example:80"},
		"M-SEARCH * HTTP/1.0\n\n":                   {protocol: HTTP},
		"GET /a HTTP/1.1\r\nHost: shop.example\r\n": {fails: true},
		"GET /" + strings.Repeat("a", 2*MaxBytes):   {fails: true},
		"OPTIONS * RTSP/1.0\r\n":                    {},
		"NICK ann\r\n":                              {},
		"\x16\x03\x01\x00\x01\x02":                  {},
		"\x16":                                      {},
	} {
		got, whole, err := read([]byte(text[:1]), []byte(text[1:]))
		if got.Protocol != want.protocol || got.Name != want.name || got.NotWeb != want.notWeb || (err != nil) != want.fails || !whole {
			t.Errorf("%.40q: got %v %q %v (%v), whole %v", text, got.Protocol, got.Name, got.NotWeb, err, whole)
		}
	}
}

func TestASlowOpeningIsBounded(t *testing.T) {
	for start, want := range map[string]time.Duration{"\x16": Timeout, "GET /": Timeout, "PING": wordTimeout} {
		synctest.Test(t, func(t *testing.T) {
			client, server := net.Pipe()
			defer client.Close()
			began := time.Now()
			if _, err := Read(server, []byte(start)); time.Since(began) != want || (err != nil) != (want == Timeout) {
				t.Errorf("%q took %v (%v)", start, time.Since(began), err)
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	f.Add(helloFrom(&tls.Config{ServerName: "shop.example", NextProtos: []string{"h2"}, CurvePreferences: []tls.CurveID{tls.X25519}}))
	f.Add([]byte("GET / HTTP/1.1\r\nHost: a\r\n\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, whole, _ := read(data); !whole {
			t.Error("bytes were lost or changed")
		}
	})
}

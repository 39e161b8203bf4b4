package sniff

import (
	"encoding/binary"
	"errors"
	"io"

	"golang.org/x/crypto/cryptobyte"
)

// From RFC 8446, RFC 6066 and RFC 7301.
const (
	handshakeRecord     = 22
	majorVersion        = 3
	recordHeaderLength  = 5
	clientHelloMessage  = 1
	versionAndRandom    = 2 + 32
	serverNameExtension = 0
	protocolsExtension  = 16
)

var errDamagedHello = errors.New("the ClientHello is damaged")

// clientHello joins the records of a ClientHello and reads it. crypto/tls is no
// help here: it refuses hellos that servers accept, such as one whose name ends
// in a dot.
func (in *input) clientHello() (Opening, error) {
	for index, want := range [...]byte{1: majorVersion, recordHeaderLength: clientHelloMessage} {
		if want == 0 {
			continue
		}
		if err := in.need(index+1, Timeout); err != nil && !errors.Is(err, io.EOF) {
			return Opening{}, err
		}
		if len(in.data) <= index || in.data[index] != want {
			return Opening{}, nil
		}
	}
	var message []byte
	for at := 0; ; {
		fragment, err := in.record(at)
		if err != nil {
			return Opening{}, err
		}
		if at == 0 {
			message = fragment // the usual hello is one record, which is not copied
		} else {
			message = append(message, fragment...)
		}
		at += recordHeaderLength + len(fragment)
		var body cryptobyte.String
		if rest := cryptobyte.String(message); rest.Skip(1) && rest.ReadUint24LengthPrefixed(&body) {
			return parseHello(body)
		}
	}
}

// record returns the content of the handshake record that starts at offset at.
func (in *input) record(at int) ([]byte, error) {
	start := at + recordHeaderLength
	if err := in.need(start, Timeout); err != nil {
		return nil, err
	}
	if in.data[at] != handshakeRecord {
		return nil, errDamagedHello
	}
	end := start + int(binary.BigEndian.Uint16(in.data[start-2:]))
	if err := in.need(end, Timeout); err != nil {
		return nil, err
	}
	return in.data[start:end:end], nil
}

func parseHello(body cryptobyte.String) (Opening, error) {
	var skipped, extensions cryptobyte.String
	if !body.Skip(versionAndRandom) ||
		!body.ReadUint8LengthPrefixed(&skipped) || // the session id
		!body.ReadUint16LengthPrefixed(&skipped) || // the cipher suites
		!body.ReadUint8LengthPrefixed(&skipped) || // the compression methods
		!body.Empty() && !body.ReadUint16LengthPrefixed(&extensions) {
		return Opening{}, errDamagedHello
	}
	opening := Opening{Protocol: TLS}
	for !extensions.Empty() {
		var kind uint16
		var content, list, name cryptobyte.String
		if !extensions.ReadUint16(&kind) || !extensions.ReadUint16LengthPrefixed(&content) {
			return Opening{}, errDamagedHello
		}
		switch kind {
		case serverNameExtension:
			// With a second name, the server might pick the one that was not judged.
			if opening.Name != "" || !content.ReadUint16LengthPrefixed(&list) ||
				!list.Skip(1) || !list.ReadUint16LengthPrefixed(&name) || !list.Empty() {
				return Opening{}, errDamagedHello
			}
			opening.Name = string(name)
		case protocolsExtension:
			opening.NotWeb = content.ReadUint16LengthPrefixed(&list) && !offersHTTP(list)
		}
	}
	return opening, nil
}

func offersHTTP(protocols cryptobyte.String) bool {
	for name := cryptobyte.String(nil); protocols.ReadUint8LengthPrefixed(&name); {
		if string(name) == "h2" || string(name) == "http/1.1" {
			return true
		}
	}
	return false
}

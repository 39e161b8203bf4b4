package wire

import (
	"io"
	"slices"
)

// FrameHeadSize is the size of the length that precedes a message on a stream.
const FrameHeadSize = 2

// ReadFrame reads one message from a stream, into buffer if it fits.
func ReadFrame(stream io.Reader, buffer []byte) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], FrameHeadSize)[:FrameHeadSize]
	if _, err := io.ReadFull(stream, buffer); err != nil {
		return nil, err
	}
	size := uint16At(buffer, 0)
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, err := io.ReadFull(stream, buffer)
	return buffer, err
}

// StartFrame appends room for the length of a message that is appended next.
func StartFrame(out []byte) []byte { return append(out, 0, 0) }

// EndFrame fills in the length of the message in frame.
func EndFrame(frame []byte) []byte {
	order.PutUint16(frame, uint16(len(frame)-FrameHeadSize))
	return frame
}

// MediaType is the type of a message in HTTP (RFC 8484).
const MediaType = "application/dns-message"

// QUICProtocol is the name by which TLS agrees on DNS over QUIC (RFC 9250).
const QUICProtocol = "doq"

// Frame returns a copy of message behind its length.
func Frame(message []byte) []byte {
	return append(order.AppendUint16(make([]byte, 0, FrameHeadSize+len(message)), uint16(len(message))), message...)
}

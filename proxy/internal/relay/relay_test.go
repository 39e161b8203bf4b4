package relay

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"time"

	"phishguard/proxy/internal/socket"
)

func socketPair(t *testing.T) (near, far *net.TCPConn) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if near, err = net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr)); err == nil {
		far, err = listener.AcceptTCP()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { near.Close(); far.Close() })
	return near, far
}

// The sender pauses for long enough to end a splice, and the receiver for long
// enough that its deadline passes while the pipe is full.
func TestNoByteIsLostAtAPause(t *testing.T) {
	sender, source := socketPair(t)
	sink, receiver := socketPair(t)
	sent := make([]byte, 24<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		_, _ = sender.Write(sent[:len(sent)/2])
		time.Sleep(3 * bulkRound)
		_, _ = sender.Write(sent[len(sent)/2:])
		sender.Close()
	}()
	outcome := make(chan error, 1)
	go func() { outcome <- Copy(socket.Wrap(sink), socket.Wrap(source), func() {}); sink.Close() }()
	time.Sleep(2 * bulkRound)
	received, _ := io.ReadAll(receiver)
	if err := <-outcome; err != nil || !bytes.Equal(received, sent) {
		t.Errorf("received %d of %d bytes (%v)", len(received), len(sent), err)
	}
}

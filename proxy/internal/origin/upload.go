package origin

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// lastWriteGrace lets the writer note that it has finished, when the answer
// overtakes it.
const lastWriteGrace = 50 * time.Millisecond

var errNotWanted = errors.New("the server answered without asking for the body")

// upload is a request body on its way over HTTP/1. It is sent beside the wait
// for the response, since a server may answer before it has read everything.
type upload struct {
	io.ReadCloser
	// wanted gets the server's answer to Expect: 100-continue.
	wanted   chan bool
	mustWait bool
	ended    atomic.Bool
	broken   bool // whether the client failed to deliver the body
	sent     chan error
}

func startUpload(c *http1Conn, req *http.Request) *upload {
	u := &upload{ReadCloser: req.Body, wanted: make(chan bool, 1), sent: make(chan error, 1),
		mustWait: strings.EqualFold(req.Header.Get("Expect"), "100-continue")}
	sending := *req
	sending.Body = u
	go func() {
		err := c.send(&sending)
		if u.broken {
			c.abort() // or the server would wait for the rest
		}
		u.sent <- err
	}()
	return u
}

// Read holds the body back until the server asks for it. The first read of the
// client's body is what sends the client its own 100 Continue.
func (u *upload) Read(p []byte) (int, error) {
	if u.mustWait {
		u.mustWait = false
		select {
		case wanted := <-u.wanted:
			if !wanted {
				return 0, errNotWanted
			}
		case <-time.After(continueTimeout):
		}
	}
	n, err := u.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		u.ended.Store(true)
	} else if err != nil {
		u.broken = true
	}
	return n, err
}

// decide passes on the server's first answer. u may be nil.
func (u *upload) decide(wanted bool) {
	if u == nil {
		return
	}
	select {
	case u.wanted <- wanted:
	default:
	}
}

// succeeded reports whether the whole request was sent. u may be nil.
func (u *upload) succeeded() bool {
	if u == nil {
		return true
	}
	if u.decide(false); !u.ended.Load() {
		return false
	}
	select {
	case err := <-u.sent:
		return err == nil
	case <-time.After(lastWriteGrace):
		return false
	}
}

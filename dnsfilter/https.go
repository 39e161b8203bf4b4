package dnsfilter

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"log/slog"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"

	"phishguard/dnsfilter/upstream"
	"phishguard/dnsfilter/wire"
)

// dohPath may be followed by a slash and a client id.
const dohPath = "/dns-query"

func (s *Server) openHTTPS(address netip.AddrPort) (*streamListener, error) {
	server := &http.Server{
		Handler:        http.HandlerFunc(s.serveHTTP),
		TLSConfig:      s.tlsConfig(),
		ReadTimeout:    clientPatience,
		WriteTimeout:   upstream.MaxDuration + clientPatience,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: 4 * maxQuerySize,
		HTTP2:          &http.HTTP2Config{MaxConcurrentStreams: maxPipelined, MaxReadFrameSize: flushSize},
		ErrorLog:       slog.NewLogLogger(s.options.Log.Handler(), slog.LevelDebug),
	}
	l, err := s.listenForStreams(address, overHTTPS, func(l *streamListener) {
		_ = server.ServeTLS(borrowedListener{l}, "", "") // it ends when the listener is closed
	})
	if err != nil {
		return nil, err
	}
	l.finish = func() {
		ctx, cancel := context.WithTimeout(context.Background(), lastReplyPatience)
		defer cancel()
		_ = server.Shutdown(ctx) // the connections that are left are closed next
	}
	return l, nil
}

// borrowedListener keeps net/http from closing a listener, and its connections with it.
type borrowedListener struct{ net.Listener }

func (borrowedListener) Close() error { return nil }

// serveHTTP answers as RFC 8484 says.
func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	id, found := strings.CutPrefix(r.URL.Path, dohPath)
	if !found || id != "" && id[0] != '/' {
		http.NotFound(w, r)
		return
	}
	packet, status := queryIn(w, r)
	if status != http.StatusOK {
		http.Error(w, http.StatusText(status), status)
		return
	}
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // net/http wrote it
	from := origin{protocol: overHTTPS, clientID: strings.ToLower(strings.Trim(id, "/"))}
	from.Path = pathOf(net.TCPAddrFromAddrPort(peer), r.Context().Value(http.LocalAddrContextKey).(net.Addr))
	if from.clientID == "" {
		from.clientID = s.idInServerName(r.TLS.ServerName)
	}
	s.serveOne(packet, from, func(reply []byte) {
		if len(reply) == 0 {
			http.Error(w, "this is no DNS query", http.StatusBadRequest)
			return
		}
		// The answer depends on who asks, and on lists that change.
		w.Header()["Cache-Control"] = []string{"no-store"}
		w.Header()["Content-Type"] = []string{wire.MediaType}
		w.Header()["Content-Length"] = []string{strconv.Itoa(len(reply))}
		_, _ = w.Write(reply)
	})
}

func queryIn(w http.ResponseWriter, r *http.Request) (packet []byte, status int) {
	var err error
	switch r.Method {
	case http.MethodGet:
		packet, err = base64.RawURLEncoding.DecodeString(strings.TrimRight(r.URL.Query().Get("dns"), "="))
	case http.MethodPost:
		if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != wire.MediaType {
			return nil, http.StatusUnsupportedMediaType
		}
		packet, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxQuerySize))
	default:
		w.Header().Set("Allow", "GET, POST")
		return nil, http.StatusMethodNotAllowed
	}
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return nil, http.StatusRequestEntityTooLarge
	} else if err != nil {
		return nil, http.StatusBadRequest
	}
	return packet, http.StatusOK
}

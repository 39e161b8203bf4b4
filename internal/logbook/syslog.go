package logbook

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"phishguard/internal/config"
	"phishguard/internal/events"
	"phishguard/internal/health"
)

const (
	syslogQueueLength = 1024
	syslogTimeout     = 10 * time.Second
	syslogRetry       = 2 * time.Second
	// The priorities of RFC 5424, in the facility "daemon".
	priorityWarning = 3<<3 | 4
	priorityInfo    = 3<<3 | 6
)

// Syslog sends entries to a syslog server, as RFC 5424 messages that hold their JSON.
type Syslog struct {
	log      *slog.Logger
	hostname string
	server   atomic.Pointer[config.Syslog]
	queue    chan *events.Entry
	dropped  prometheus.Counter
	trouble  health.Warning

	// Only Run uses these.
	conn      net.Conn
	connected config.Syslog
}

// NewSyslog returns a sender that has no server until it is configured.
func NewSyslog(log *slog.Logger, metrics prometheus.Registerer) *Syslog {
	hostname, _ := os.Hostname()
	s := &Syslog{log: log, hostname: cmp.Or(hostname, "-"), queue: make(chan *events.Entry, syslogQueueLength)}
	s.server.Store(&config.Syslog{})
	s.dropped = promauto.With(metrics).NewCounter(prometheus.CounterOpts{
		Name: "phishguard_syslog_dropped_total", Help: "Entries that the syslog server was too slow or too long away to get.",
	})
	return s
}

// Configure sets the server, or none.
func (s *Syslog) Configure(server config.Syslog) {
	if old := s.server.Swap(&server); *old != server {
		s.trouble.Update(s.log, "", nil)
	}
}

// Problems returns the sender's health warnings.
func (s *Syslog) Problems() []string { return s.trouble.Problems() }

// Send queues an entry, which the caller no longer changes. Half of the queue is kept for urgent ones.
func (s *Syslog) Send(entry *events.Entry) {
	if s.server.Load().Network == "" {
		return
	}
	if entry.IsUrgent() || len(s.queue) < syslogQueueLength/2 {
		select {
		case s.queue <- entry:
			return
		default:
		}
	}
	s.dropped.Inc()
}

// Run sends what is queued, and tries each entry again until it is sent or ctx ends.
func (s *Syslog) Run(ctx context.Context) {
	defer s.disconnect()
	for {
		select {
		case <-ctx.Done():
			for sending := true; sending && len(s.queue) > 0; {
				sending = s.deliver(ctx, <-s.queue) // over a connection that is open already
			}
			return
		case entry := <-s.queue:
			for !s.deliver(ctx, entry) && ctx.Err() == nil {
				select {
				case <-ctx.Done():
				case <-time.After(syslogRetry):
				}
			}
		}
	}
}

func (s *Syslog) deliver(ctx context.Context, entry *events.Entry) bool {
	server := *s.server.Load()
	if server != s.connected {
		s.disconnect()
	}
	if server.Network == "" {
		return true
	}
	err := s.connect(ctx, server)
	if err == nil {
		_ = s.conn.SetWriteDeadline(time.Now().Add(syslogTimeout)) // the write reports a closed connection
		_, err = s.conn.Write(s.frame(entry, server.Network))
	}
	if err != nil {
		s.disconnect()
	}
	s.trouble.Update(s.log, "the syslog server cannot be reached", err)
	return err == nil
}

func (s *Syslog) connect(ctx context.Context, server config.Syslog) (err error) {
	if s.conn != nil {
		return nil
	}
	var conn net.Conn
	if dialer := (&net.Dialer{Timeout: syslogTimeout}); server.Network == "tls" {
		conn, err = (&tls.Dialer{NetDialer: dialer}).DialContext(ctx, "tcp", server.Address)
	} else {
		conn, err = dialer.DialContext(ctx, server.Network, server.Address)
	}
	if err != nil {
		return err
	}
	s.conn, s.connected = conn, server
	// A server says nothing, so a read ends when it has gone. Without this, the next write would succeed and be lost.
	go func() {
		_, _ = conn.Read(make([]byte, 1))
		conn.Close()
	}()
	return nil
}

func (s *Syslog) disconnect() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}

func (s *Syslog) frame(entry *events.Entry, network string) []byte {
	priority := priorityInfo
	if entry.IsUrgent() {
		priority = priorityWarning
	}
	text, _ := json.Marshal(entry) // its score is always a number
	if network == "unixgram" {
		return fmt.Appendf(nil, "<%d>%s phishguard: %s", priority, entry.Time.Format(time.Stamp), text) // local daemons read only RFC 3164
	}
	message := fmt.Appendf(nil, "<%d>1 %s %s phishguard - verdict - %s", priority, entry.Time.UTC().Format("2006-01-02T15:04:05.000Z"), s.hostname, text)
	switch network {
	case "tcp":
		return append(message, '\n')
	case "tls":
		return fmt.Appendf(nil, "%d %s", len(message), message) // RFC 5425
	}
	return message
}

package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"phishguard/internal/ca"
	"phishguard/internal/weburl"
)

const (
	// maxRefusals bounds the pairs of client and host that are remembered, and
	// so the log lines in one problemAge.
	maxRefusals = 256
	// maxRefusalsShown keeps the health warnings readable.
	maxRefusalsShown = 5
	// hangUpsPerRefusal is how many bare closes count as one alert. Apps that pin
	// often just close, but so does a browser that no longer needs a connection.
	hangUpsPerRefusal = 3

	refusalRemedy = "install the CA from http://phishguard.internal/certificate on the device, or add the host to the policy's inspect_except"
)

// inspector stands in for sites in TLS, and keeps track of what goes wrong with that.
type inspector struct {
	log     *slog.Logger
	metrics *metrics
	config  *tls.Config
	// authority is nil unless a policy needs the CA and it can sign.
	authority atomic.Pointer[ca.Authority]

	mutex    sync.Mutex // guards the fields below
	dir      string     // where authority came from
	fault    string     // why a CA that is needed is missing
	refusals map[refuser]*refusal
}

type refuser struct {
	client netip.Addr
	host   weburl.Host
}

type refusal struct {
	weight int
	first  time.Time
}

// greeting is what a handshake needs beyond the config that all share.
type greeting struct {
	host weburl.Host
	// offered is whether the client got as far as being sent a certificate.
	offered bool
}

type greetingKey struct{}

func newInspector(log *slog.Logger, metrics *metrics) *inspector {
	i := &inspector{log: log, metrics: metrics, refusals: map[refuser]*refusal{}}
	i.config = &tls.Config{NextProtos: []string{"h2", "http/1.1"}, GetCertificate: i.certificate}
	return i
}

// open loads, makes or drops the CA as current needs. The sweep calls it again,
// so a clock that gets set or a file that is restored takes effect by itself.
func (i *inspector) open(current *settings, now time.Time) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	maps.DeleteFunc(i.refusals, func(_ refuser, r *refusal) bool { return now.Sub(r.first) > problemAge })
	if loaded := i.authority.Load(); loaded != nil && i.dir == current.caDir && loaded.Check(now) == nil {
		return
	}
	var authority *ca.Authority
	fault := ""
	if current.caDir != "" {
		var err error
		if authority, err = ca.Open(current.caDir, now); err != nil {
			fault = "HTTPS is tunnelled without inspection or pages, because " + err.Error()
		}
	}
	if fault != "" && fault != i.fault {
		i.log.Error(fault)
	}
	i.authority.Store(authority)
	i.dir, i.fault = current.caDir, fault
}

func (i *inspector) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	authority := i.authority.Load()
	if authority == nil {
		return nil, errors.New("the CA has just been switched off")
	}
	asked := hello.Context().Value(greetingKey{}).(*greeting)
	asked.offered = true
	return authority.Leaf(asked.host, time.Now())
}

// handshake completes TLS on conn as host. A client that refuses is reported,
// and is inspected again the next time: refusing must be no way round.
func (i *inspector) handshake(ctx context.Context, conn *clientConn, host weburl.Host) (*tls.Conn, error) {
	asked := &greeting{host: host}
	secured := tls.Server(conn, i.config)
	err := secured.HandshakeContext(context.WithValue(ctx, greetingKey{}, asked))
	if err != nil && asked.offered && ctx.Err() == nil {
		i.noteRefusal(refuser{conn.from.Addr(), host}, err)
	}
	return secured, err
}

func (i *inspector) noteRefusal(who refuser, err error) {
	i.metrics.certificateRefusals.Inc()
	weight := hangUpsPerRefusal
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		weight = 1
	}
	if i.addRefusal(who, weight) {
		i.log.Warn("a device refused the gateway's certificate",
			"client", who.client.String(), "host", who.host.String(), "error", err.Error(), "remedy", refusalRemedy)
	}
}

// addRefusal reports whether who has only now refused clearly enough to be reported.
func (i *inspector) addRefusal(who refuser, weight int) bool {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	known := i.refusals[who]
	if known == nil {
		if len(i.refusals) >= maxRefusals {
			return false
		}
		known = &refusal{first: time.Now()}
		i.refusals[who] = known
	}
	if known.weight >= hangUpsPerRefusal {
		return false
	}
	known.weight += weight
	return known.weight >= hangUpsPerRefusal
}

func (i *inspector) problems() []string {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	var problems []string
	for who, known := range i.refusals {
		if known.weight >= hangUpsPerRefusal {
			problems = append(problems, fmt.Sprintf("%s refused the gateway's certificate for %s: %s", who.client, who.host, refusalRemedy))
		}
	}
	slices.Sort(problems)
	problems = problems[:min(len(problems), maxRefusalsShown)]
	if i.fault != "" {
		problems = append(problems, i.fault)
	}
	return problems
}

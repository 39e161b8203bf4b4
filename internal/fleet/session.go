package fleet

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/gomodule/redigo/redis"

	"phishguard/internal/config"
	"phishguard/internal/events"
	"phishguard/internal/overrides"
)

// The store holds two hashes, and a channel of the same name says when each has changed.
const (
	overridesKey = "phishguard:v1:overrides"
	gatewaysKey  = "phishguard:v1:gateways"
)

const (
	storeTimeout = 3 * time.Second
	// heartbeat also repairs whatever a lost message or an emptied store left out.
	heartbeat = 10 * time.Second
	// threatInterval gathers a flood of threats into a few reports.
	threatInterval = 500 * time.Millisecond
	// forgetAfter is how long a silent gateway is still shown.
	forgetAfter = 24 * time.Hour
	maxPeers    = 64
)

// session is one connection to the store. Only its own goroutine uses it.
type session struct {
	*Member
	conn redis.Conn
	id   string
}

func dial(ctx context.Context, settings config.Fleet) (redis.Conn, error) {
	options := []redis.DialOption{
		redis.DialConnectTimeout(storeTimeout), redis.DialTLSHandshakeTimeout(storeTimeout),
		redis.DialReadTimeout(storeTimeout), redis.DialWriteTimeout(storeTimeout), redis.DialPassword(settings.Password),
	}
	address := settings.Store.URL()
	if name := address.User.Username(); name != "" && settings.Password != "" {
		options, address.User = append(options, redis.DialUsername(name)), nil // alone in a URL, it would be taken for the password
	}
	if settings.CA != "" {
		authorities := x509.NewCertPool()
		if text, err := os.ReadFile(settings.CA); err != nil || !authorities.AppendCertsFromPEM(text) {
			return nil, errors.New("fleet.ca must be a readable file of PEM certificates")
		}
		options = append(options, redis.DialTLSConfig(&tls.Config{RootCAs: authorities}))
	}
	return redis.DialURLContext(ctx, address.String(), options...)
}

// runSession returns nil when it ends for a reload or with ctx.
func (m *Member) runSession(ctx context.Context, cfg *config.Config) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var conns [2]redis.Conn // one that has subscribed can do nothing else
	for i := range conns {
		conn, err := dial(ctx, cfg.Fleet)
		if err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		conns[i] = conn
	}
	s := &session{Member: m, conn: conns[0], id: identity(cfg.StateDir, Name(cfg))}
	// Subscribing comes first, so that no change falls between the first read and the first message.
	news, err := subscribe(conns[1], s.id)
	if err != nil {
		return err
	}
	if err := s.exchangeAll(); err != nil {
		return err
	}
	m.connected.Store(true)
	m.trouble.Update(m.options.Log, "", nil)
	m.options.Log.Info("joined the fleet", "peers", len(m.Peers()))
	return s.follow(ctx, news)
}

// subscription turns the store's messages into wake-ups.
type subscription struct {
	overrides, gateways signal
	ended               chan error
}

func subscribe(conn redis.Conn, ownID string) (*subscription, error) {
	messages := redis.PubSubConn{Conn: conn}
	if err := messages.Subscribe(overridesKey, gatewaysKey); err != nil {
		return nil, err
	}
	if err, failed := messages.Receive().(error); failed {
		return nil, err
	}
	news := &subscription{overrides: make(signal, 1), gateways: make(signal, 1), ended: make(chan error, 1)}
	go func() {
		for {
			// This gateway's own heartbeat comes back here, so a longer silence is a dead connection.
			switch message := messages.ReceiveWithTimeout(heartbeat + 2*storeTimeout).(type) {
			case error:
				news.ended <- message
				return
			case redis.Message:
				if message.Channel == overridesKey {
					news.overrides.raise()
				} else if string(message.Data) != ownID {
					news.gateways.raise()
				}
			}
		}
	}()
	return news, nil
}

func (s *session) follow(ctx context.Context, news *subscription) (err error) {
	heartbeats, threats := time.Tick(heartbeat), time.Tick(threatInterval)
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-s.reconfigured:
			return nil
		case err = <-news.ended:
		case <-heartbeats:
			err = s.exchangeAll()
		case <-s.overridesChanged:
			err = s.exchangeOverrides()
		case <-news.overrides:
			err = s.exchangeOverrides()
		case <-news.gateways:
			err = s.readReports()
		case <-s.continued:
			err = s.writeReport()
		case <-threats:
			if s.hasNewThreats.Load() {
				err = s.writeReport()
			}
		}
	}
	return err
}

func (s *session) exchangeAll() error {
	for _, step := range []func() error{s.exchangeOverrides, s.readReports, s.writeReport} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// exchangeOverrides takes what is newer in the store, and writes what is newer
// here. Two writers may race, but each write makes everyone compare again, so
// the holder of the latest version always has the last word.
func (s *session) exchangeOverrides() error {
	stored, err := readHash[overrides.Override](s.conn, overridesKey)
	if err != nil {
		return err
	}
	for _, o := range s.options.Overrides.Merge(slices.Collect(maps.Values(stored))) {
		s.options.Adopted(o)
	}
	var old, changed redis.Args
	for _, own := range s.options.Overrides.Records() {
		if theirs, known := stored[own.ID]; !known || own.Supersedes(theirs) {
			changed = changed.Add(own.ID, encode(own))
		}
		delete(stored, own.ID)
	}
	for id, unkept := range stored {
		if !unkept.AppliesAt(time.Now()) {
			old = old.Add(id)
		}
	}
	if err := s.remove(overridesKey, old); err != nil || len(changed) == 0 {
		return err
	}
	return s.write(overridesKey, changed)
}

func (s *session) readReports() error {
	reports, err := readHash[report](s.conn, gatewaysKey)
	if err != nil {
		return err
	}
	s.mutex.Lock()
	cfg := s.config
	if len(s.own.Continues) == 0 {
		s.keepContinues(reports[s.id].Continues...) // from before a restart
	}
	s.mutex.Unlock()
	peers := map[string]Gateway{}
	var gone redis.Args
	for id, one := range reports {
		s.adopt(one.Continues, cfg)
		if time.Since(one.Seen) > forgetAfter {
			gone = gone.Add(id)
		} else if id != s.id && len(peers) < maxPeers {
			one.Threats = append([]events.Entry{}, one.Threats[:min(len(one.Threats), maxThreats)]...)
			peers[id] = one.Gateway
		}
	}
	s.mutex.Lock()
	s.peers = peers
	s.mutex.Unlock()
	return s.remove(gatewaysKey, gone)
}

func (s *session) writeReport() error {
	s.hasNewThreats.Store(false)
	s.mutex.Lock()
	s.keepContinues()
	own := s.own
	own.Threats, own.Continues = slices.Clone(own.Threats), slices.Clone(own.Continues)
	s.mutex.Unlock()
	own.Seen = time.Now()
	return s.write(gatewaysKey, redis.Args{s.id, encode(own)})
}

func (s *session) write(key string, fieldsAndValues redis.Args) error {
	if _, err := s.conn.Do("HSET", append(redis.Args{key}, fieldsAndValues...)...); err != nil {
		return err
	}
	_, err := s.conn.Do("PUBLISH", key, s.id)
	return err
}

func (s *session) remove(key string, fields redis.Args) (err error) {
	if len(fields) > 0 {
		_, err = s.conn.Do("HDEL", append(redis.Args{key}, fields...)...)
	}
	return err
}

func encode(value any) []byte {
	text, _ := json.Marshal(value) // our own types always encode
	return text
}

// readHash leaves out the fields that are damaged, which their owners write again.
func readHash[Value any](conn redis.Conn, key string) (map[string]Value, error) {
	fields, err := redis.StringMap(conn.Do("HGETALL", key))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", key, err)
	}
	values := make(map[string]Value, len(fields))
	for field, text := range fields {
		var value Value
		if json.Unmarshal([]byte(text), &value) == nil {
			values[field] = value
		}
	}
	return values, nil
}

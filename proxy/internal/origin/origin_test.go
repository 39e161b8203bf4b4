package origin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"phishguard/internal/testkit"
)

func TestAddressesRace(t *testing.T) {
	const hangs, refuses, answers = 1, 2, 3 // each address's last byte
	for _, test := range []struct {
		addrs  []string
		winner string
		took   time.Duration
	}{
		{[]string{"192.0.2.3", "192.0.2.1"}, "192.0.2.3", 0},
		{[]string{"192.0.2.2", "192.0.2.3"}, "192.0.2.3", 0},
		{[]string{"192.0.2.1", "192.0.2.3"}, "192.0.2.3", headStart},
		{[]string{"2001:db8::1", "2001:db8:1::1", "2001:db8:2::1", "192.0.2.3"}, "192.0.2.3", headStart},
		{[]string{"192.0.2.2", "192.0.2.1"}, "", dialTimeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			connect := Connector(func(ctx context.Context, address netip.AddrPort) (*net.TCPConn, error) {
				switch address.Addr().As16()[15] {
				case answers:
					return &net.TCPConn{}, nil
				case hangs:
					ctx, cancel := context.WithTimeout(ctx, dialTimeout)
					defer cancel()
					<-ctx.Done()
				case refuses:
				}
				return nil, errors.New("no connection")
			})
			var addrs []netip.Addr
			for _, text := range test.addrs {
				addrs = append(addrs, netip.MustParseAddr(text))
			}
			began := time.Now()
			_, winner, err := connect.Race(t.Context(), addrs, 80)
			if time.Since(began) != test.took || (err != nil) != (test.winner == "") || err == nil && winner.String() != test.winner {
				t.Errorf("%v: %v after %v (%v)", test.addrs, winner, time.Since(began), err)
			}
		})
	}
}

func TestKeptConnectionsAreBoundedAndExpire(t *testing.T) {
	const capacity = 3
	var open atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") }))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		open.Add(map[http.ConnState]int32{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	server.Start()
	defer server.Close()
	address, pool := netip.MustParseAddrPort(server.Listener.Addr().String()), NewPool(Connect, nil, capacity)
	for client := range byte(20) {
		req, _ := http.NewRequest(http.MethodGet, server.URL, http.NoBody)
		target := Target{Client: netip.AddrFrom4([4]byte{10, 0, 0, client}), Port: address.Port()}
		resp, err := pool.RoundTrip(t.Context(), req, target, []netip.Addr{address.Addr()})
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, resp.Body)
		resp.Body.Close()
	}
	if pool.Sweep(time.Now()); pool.count != capacity {
		t.Errorf("it keeps %d", pool.count)
	}
	testkit.Eventually(t, "the others to close", func() bool { return open.Load() == capacity })
	pool.Sweep(time.Now().Add(keepFor))
	testkit.Eventually(t, "all to close", func() bool { return open.Load() == 0 && len(pool.kept) == 0 })
}

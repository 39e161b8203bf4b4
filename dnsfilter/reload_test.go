package dnsfilter

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"phishguard/internal/config"
	"phishguard/internal/listen"
	"phishguard/internal/testkit"
)

func TestAReloadLosesNoQueryAndLetsNoneThrough(t *testing.T) {
	t.Parallel()
	r := startRig(t, "*.example 60 A 203.0.113.7", "*.front.example 60 CNAME bad.example.")
	other := testkit.NewResolver(t, "*.example 60 A 203.0.113.7", "*.front.example 60 CNAME bad.example.")
	var clients sync.WaitGroup
	defer clients.Wait()
	reloading, done := context.WithCancel(t.Context())
	defer done()
	for _, network := range []string{"udp", "udp", "tcp"} {
		conn := r.dial(network)
		clients.Go(func() {
			for i := 0; i < 100 || reloading.Err() == nil; i++ {
				for zone, want := range map[string]string{"example": shopAnswer, "bad.example": "NXDOMAIN", "front.example": "NXDOMAIN"} {
					_ = conn.WriteMsg(query(fmt.Sprintf("n%d.%s", i%200, zone))) // the read reports it
					if reply, err := conn.ReadMsg(); err != nil || summary(reply) != want {
						t.Errorf("%s over %s: %v, %v", zone, network, reply, err)
						return
					}
				}
			}
		})
	}
	for i := range 30 {
		upstream := []*testkit.Resolver{r.upstream, other}[i/2%2]
		r.configure(listsOnly+fmt.Sprintf("    block: [r%d.example]", i), upstreamsKey(upstream.Addr.String()), "cache_size: 64KiB")
		equal(t, "the new rule", summary(r.ask(fmt.Sprintf("r%d.example", i))), "NXDOMAIN")
		equal(t, "the name of the next rule", summary(r.ask(fmt.Sprintf("r%d.example", i+1))), shopAnswer)
	}
}

func TestAReloadKeepsTheCacheWhileTheUpstreamsStay(t *testing.T) {
	t.Parallel()
	r := startRig(t, shop)
	r.ask("shop.example")
	r.configure(strictPolicy).ask("shop.example")
	equal(t, "upstream queries", r.upstream.Total(), 1)
	other := testkit.NewResolver(t, "shop.example 60 A 203.0.113.8")
	r.configure(listsOnly, upstreamsKey(other.Addr.String())).expect(map[string]string{"shop.example": "NOERROR A 203.0.113.8"})
}

func TestAFailedReloadChangesNothing(t *testing.T) {
	t.Parallel()
	r := startRig(t, shop)
	key := testkit.WriteFile(t, t.TempDir(), "dns.pem", "no key")
	for keys, want := range map[string]string{
		fmt.Sprintf("listen: [%q]", testkit.NewResolver(t).Addr):      "dns.listen",
		fmt.Sprintf("listen: [], certificate: %q, key: %q", key, key): "dns.certificate",
	} {
		cfg, err := config.Parse(fmt.Sprintf(`dns: {%s, upstreams: [%q], records: ["10.0.0.1 shop.example"]}`, keys, r.upstream.Addr))
		must(t, err)
		var change listen.Change
		if err := r.Prepare(&change, cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", keys, err)
		}
		change.Abort()
		r.expect(map[string]string{"shop.example": shopAnswer})
	}
}

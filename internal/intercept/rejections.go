package intercept

import (
	_ "embed"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"go4.org/netipx"

	"phishguard/internal/domain"
	"phishguard/internal/events"
	"phishguard/internal/firewall"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

const (
	// A device that keeps trying is logged again after this long.
	repeatAfter = 10 * time.Minute
	// maxRemembered bounds the devices for which that is kept, and so the lines too.
	maxRemembered = 1024

	remedy = "Android goes offline while Private DNS names a host: set it to Automatic. In a browser, turn off secure DNS. " +
		"Or give the device a policy with stop_bypass: false"
)

//go:embed doh.txt
var dohText string

type services struct {
	ranges []netipx.IPRange
	names  []domain.Name
}

var knownDoH = sync.OnceValue(func() (known services) {
	var addresses netipx.IPSetBuilder
	for line := range strings.Lines(dohText) {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			if addr, err := netip.ParseAddr(word); err == nil {
				addresses.Add(addr)
			} else {
				known.names = append(known.names, domain.Name(word))
			}
		}
	}
	known.ranges = rangesOf(&addresses)
	return known
})

// attempt is a device's try at one kind of encrypted DNS.
type attempt struct {
	device policy.Client
	kind   firewall.Kind
}

// attempts remembers when each was last logged.
type attempts struct {
	mutex  sync.Mutex // guards logged
	logged map[attempt]time.Time
}

func (a *attempts) isNews(latest attempt) bool {
	isOld := func(_ attempt, when time.Time) bool { return time.Since(when) > repeatAfter }
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if !isOld(latest, a.logged[latest]) {
		return false
	}
	if maps.DeleteFunc(a.logged, isOld); len(a.logged) >= maxRemembered {
		return false
	}
	a.logged[latest] = time.Now()
	return true
}

// RejectsDoH reports whether an intercepted connection that names this server
// is to be refused as DNS over HTTPS. If so, it has been logged.
func (k *Keeper) RejectsDoH(client policy.Client, server domain.Name) bool {
	if !k.rejectsDoH.Load() || !slices.ContainsFunc(knownDoH().names, server.Under) {
		return false
	}
	verdict := k.options.Engine.Decide(&policy.Request{Client: client, Host: weburl.Host{Name: server}, Unscored: true})
	if !stopsBypass(verdict.Policy) || isLetThrough(verdict) {
		return false
	}
	k.noteSecureDNS(client, firewall.RejectedDoH, string(server))
	return true
}

func (k *Keeper) noteSecureDNS(client policy.Client, kind firewall.Kind, server string) {
	k.packets.WithLabelValues(string(kind)).Inc()
	if k.attempts.isNews(attempt{client.Device(), kind}) {
		k.options.Log.Warn("rejected a device's own encrypted DNS",
			"client", k.options.Events.ShownAddress(client.Addr), "protocol", kind, "server", server, "remedy", remedy)
		k.options.SecureDNS(client)
	}
}

// noteRejection follows up on a packet that the firewall has rejected.
func (k *Keeper) noteRejection(packet firewall.Packet) {
	client, _ := k.options.Engine.Admit(packet.Source, "")
	request := &policy.Request{Client: client, Host: weburl.Host{Addr: packet.Destination}}
	switch verdict := k.options.Engine.Decide(request); {
	case packet.Kind != firewall.RejectedListed && !isLetThrough(verdict):
		k.noteSecureDNS(client, packet.Kind, packet.Destination.String())
	case packet.Kind == firewall.RejectedListed && verdict.Action == policy.Block:
		k.packets.WithLabelValues(string(packet.Kind)).Inc()
		k.options.Events.Record(events.Firewall, request, verdict)
	default:
		if err := firewall.Spare(packet.Source, packet.Destination); err != nil {
			k.options.Log.Warn("an allow or a pause could not lift the firewall's rejection", "error", err)
		}
	}
}

// isLetThrough reports whether the admin has allowed a destination, or paused the filter.
func isLetThrough(verdict policy.Verdict) bool {
	return verdict.Paused || verdict.Cause == policy.ByRule && verdict.Judged == policy.Allow
}

package intercept

import (
	"maps"
	"net/netip"
	"time"

	"phishguard/internal/firewall"
)

const (
	// lostPackets in a row, with none let in between, is a rule and not chance.
	lostPackets = 4
	// An address is tried again soon, and then ever more rarely, as each try
	// costs its device a few connections.
	firstRetry, lastRetry = 15 * time.Second, 10 * time.Minute
	// maxExcused is more addresses than a router's LANs have in use.
	maxExcused = 4096
)

// Remedy is what to do about a firewall that stops redirected traffic.
const Remedy = "accept everything on loopback, and accept established connections or include /usr/share/phishguard/input.nft early in its input chain"

// passageWatch notices the devices whose redirected traffic the router's own
// firewall stops, which would leave them without the web. It goes by address
// alone, so that no device can turn the filter off for another.
type passageWatch struct {
	// flowing holds each path's counts when a packet last got through.
	flowing map[firewall.Path]firewall.Passage
	excuses map[netip.Addr]excuse
}

type excuse struct {
	given  time.Time
	length time.Duration
}

func (e excuse) holds() bool { return time.Since(e.given) < e.length }

func newPassageWatch() passageWatch { return passageWatch{excuses: map[netip.Addr]excuse{}} }

func (w *passageWatch) update(passages map[firewall.Path]firewall.Passage) {
	maps.DeleteFunc(w.excuses, func(_ netip.Addr, e excuse) bool { return time.Since(e.given) > e.length+lastRetry })
	for path, now := range passages {
		switch before := w.flowing[path]; {
		case now.Admitted != before.Admitted && now.Admitted > 0, now.Offered < before.Offered: // the second is a count that started anew
		case now.Offered >= before.Offered+lostPackets:
			w.excuse(path.Source)
		default:
			passages[path] = before
		}
	}
	w.flowing = passages
}

func (w *passageWatch) excuse(addr netip.Addr) {
	if last, known := w.excuses[addr]; !last.holds() && (known || len(w.excuses) < maxExcused) {
		w.excuses[addr] = excuse{time.Now(), min(max(2*last.length, firstRetry), lastRetry)}
	}
}

// restart is for a new table, whose counts start at zero.
func (w *passageWatch) restart() { w.flowing = nil }

// excused returns the addresses that are to be left alone now.
func (w *passageWatch) excused() (addrs []netip.Addr) {
	for addr, e := range w.excuses {
		if e.holds() {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

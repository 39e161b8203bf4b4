package intercept

import (
	"fmt"
	"slices"
	"time"

	"phishguard/internal/firewall"
)

const (
	// lostPackets in a row, with none let in between, is a rule and not chance.
	lostPackets = 4
	// conflictRetry is how long an interface is left alone before it is tried
	// again. Each try costs its devices a few connections.
	conflictRetry = 10 * time.Minute
)

// Remedy is what to do about a firewall that stops redirected traffic.
const Remedy = "accept everything on loopback, and accept established connections or include /usr/share/phishguard/input.nft early in its input chain"

// passageWatch notices when the router's own firewall stops redirected traffic,
// which would leave the devices on that interface without the web.
type passageWatch struct {
	// flowing holds each interface's counts when a packet last got through.
	flowing map[string]firewall.Passage
	// stopped holds when each was found to be stopped.
	stopped map[string]time.Time
}

func newPassageWatch() passageWatch {
	return passageWatch{map[string]firewall.Passage{}, map[string]time.Time{}}
}

func (w *passageWatch) update(passages map[string]firewall.Passage) {
	for name, now := range passages {
		before := w.flowing[name]
		switch {
		case now.Admitted > before.Admitted:
			w.flowing[name] = now
			delete(w.stopped, name)
		case now.Offered >= before.Offered+lostPackets:
			w.flowing[name], w.stopped[name] = now, time.Now()
		}
	}
}

// restart is for a new table, whose counts start at zero.
func (w *passageWatch) restart() { clear(w.flowing) }

// usable returns the interfaces that are not known to be stopped.
func (w *passageWatch) usable(interfaces []string) []string {
	isStopped := func(name string) bool { return time.Since(w.stopped[name]) < conflictRetry }
	return slices.DeleteFunc(slices.Clone(interfaces), func(name string) bool { return isStopped(name) || isStopped(firewall.Loopback) })
}

func (w *passageWatch) problems(interfaces []string) (problems []string) {
	for _, name := range append([]string{firewall.Loopback}, interfaces...) {
		if !w.stopped[name].IsZero() {
			problems = append(problems, fmt.Sprintf("the router's firewall stops redirected traffic from %s, so it is not filtered; %s, and reload", name, Remedy))
		}
	}
	return problems
}

package proxy

import (
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	// greed is how many places a client may hold for each that is still free.
	// One client can so take four fifths, and a newcomer still finds room.
	greed = 4
	// problemAge is how long a passing trouble stays a health warning.
	problemAge = 10 * time.Minute
)

// clients bounds the clients' connections. A request over HTTP/2 takes a place
// as well, since it may need a connection to its origin.
type clients struct {
	mutex    sync.Mutex // guards all fields
	conns    map[*clientConn]struct{}
	held     map[netip.Addr]int
	taken    int
	isShut   bool
	lastFull time.Time
}

func (t *clients) add(conn *clientConn, places int) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.isShut || !t.take(conn.from.Addr(), places) {
		return false
	}
	t.conns[conn] = struct{}{}
	return true
}

func (t *clients) remove(conn *clientConn) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if _, present := t.conns[conn]; present {
		delete(t.conns, conn)
		t.free(conn.from.Addr())
	}
}

func (t *clients) addRequest(client netip.Addr, places int) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.take(client, places)
}

func (t *clients) removeRequest(client netip.Addr) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.free(client)
}

func (t *clients) take(client netip.Addr, places int) bool {
	if t.held[client]/greed >= places-t.taken {
		t.lastFull = time.Now()
		return false
	}
	if t.held == nil {
		t.held, t.conns = map[netip.Addr]int{}, map[*clientConn]struct{}{}
	}
	t.held[client]++
	t.taken++
	return true
}

func (t *clients) free(client netip.Addr) {
	t.taken--
	if t.held[client]--; t.held[client] == 0 {
		delete(t.held, client)
	}
}

func (t *clients) count() int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return len(t.conns)
}

func (t *clients) all() []*clientConn {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.Collect(maps.Keys(t.conns))
}

// shut admits no more connections, and returns those that are open.
func (t *clients) shut() []*clientConn {
	t.mutex.Lock()
	t.isShut = true
	t.mutex.Unlock()
	return t.all()
}

func (t *clients) noteFull() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.lastFull = time.Now()
}

func (t *clients) problems(now time.Time) []string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if now.Sub(t.lastFull) > problemAge {
		return nil
	}
	return []string{"the proxy has turned connections away for lack of room: " +
		"raise proxy.max_connections and the daemon's limit on open files, or find the device that holds them"}
}

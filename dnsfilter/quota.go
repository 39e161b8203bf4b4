package dnsfilter

import (
	"net/netip"
	"sync"
)

// One client may be a whole office behind a forwarder, so its share is far
// above what browsing reaches, yet leaves most of the total to the others.
const (
	maxWaiting          = 2048
	maxWaitingPerClient = 768

	maxConnections          = 1024
	maxConnectionsPerClient = 256

	maxStrangers              = 256
	maxConnectionsPerStranger = 32
)

// quota bounds some kind of work, in all and for each client.
type quota struct {
	total, each int

	mutex    sync.Mutex // guards the rest
	used     int
	byClient map[netip.Addr]int
	drained  chan struct{} // set once no more work is taken
}

func (q *quota) take(client netip.Addr) bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.used >= q.total || q.byClient[client] >= q.each || q.drained != nil {
		return false
	}
	if q.byClient == nil {
		q.byClient = map[netip.Addr]int{}
	}
	q.used++
	q.byClient[client]++
	return true
}

func (q *quota) release(client netip.Addr) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.byClient[client]--; q.byClient[client] == 0 {
		delete(q.byClient, client)
	}
	if q.used--; q.used == 0 && q.drained != nil {
		close(q.drained)
	}
}

// drain refuses further work, and returns a channel that closes when the rest is done.
func (q *quota) drain() <-chan struct{} {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.drained == nil {
		if q.drained = make(chan struct{}); q.used == 0 {
			close(q.drained)
		}
	}
	return q.drained
}

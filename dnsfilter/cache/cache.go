// Package cache owns the memory of upstream answers. It is a ring of bytes in
// which new entries overwrite the oldest, so its size is exact, evicting costs
// nothing, and the garbage collector finds no pointer in it. An entry that is
// read shortly before its turn moves to the front.
package cache

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"sync"
	"time"
)

const (
	// maxShards lets that many cores read at once. A shard of minShardSize
	// takes the largest answer.
	maxShards    = 16
	minShardSize = 512 << 10
	// ways is how many slots may hold a key. They fill one cache line.
	ways = 8
	// bytesPerSlot gives about three slots to two ordinary entries.
	bytesPerSlot = 80
	slotSize     = 8
	// A slot is a tag from the key's hash above the entry's position.
	positionBits = 52
	positionMask = 1<<positionBits - 1
)

// An entry is these fields, then its key and its value.
const (
	storedAt      = 0
	valueSizeAt   = 8
	keySizeAt     = 12
	entryHeadSize = 14
)

var order = binary.LittleEndian

// Cache maps keys to values within a fixed size. It is safe for concurrent use.
type Cache struct {
	seed   maphash.Seed
	shards []shard
}

type shard struct {
	mutex sync.Mutex // guards the rest
	ring  []byte
	sets  [][ways]uint64
	// head counts every byte ever written. It starts a lap ahead, so that an
	// empty slot points at something overwritten.
	head uint64
	_    [64]byte // keeps the next shard's mutex off this cache line
}

// New returns a cache that takes size bytes, its index included.
func New(size int) *Cache {
	c := &Cache{seed: maphash.MakeSeed(), shards: make([]shard, min(max(size/minShardSize, 1), maxShards))}
	size /= len(c.shards)
	for i := range c.shards {
		s := &c.shards[i]
		s.sets = make([][ways]uint64, max(size/bytesPerSlot/ways, 1))
		s.ring = make([]byte, size-len(s.sets)*ways*slotSize)
		s.head = 2 * uint64(len(s.ring))
	}
	return c
}

// lock returns the locked shard of a key, its slots and its tag.
func (c *Cache) lock(key []byte) (s *shard, set *[ways]uint64, tag uint64) {
	hash := maphash.Bytes(c.seed, key)
	s = &c.shards[(hash>>32&0xFFFF)*uint64(len(c.shards))>>16]
	s.mutex.Lock()
	return s, &s.sets[(hash&0xFFFFFFFF)*uint64(len(s.sets))>>32], hash &^ positionMask
}

// Get copies the value of key into buffer, and returns the time given to Put.
func (c *Cache) Get(buffer, key []byte) (value []byte, stored time.Duration, found bool) {
	s, set, tag := c.lock(key)
	defer s.mutex.Unlock()
	slot, entry := s.find(set, tag, key)
	if slot == nil {
		return buffer[:0], 0, false
	}
	stored = time.Duration(order.Uint64(entry[storedAt:]))
	buffer = append(buffer[:0], entry[entryHeadSize+len(key):][:order.Uint32(entry[valueSizeAt:])]...)
	if s.head-*slot&positionMask > uint64(len(s.ring))/2 {
		*slot = tag | s.write(key, buffer, stored)
	}
	return buffer, stored, true
}

// Put keeps a copy of value. One that would take over a quarter of a shard is left out.
func (c *Cache) Put(key, value []byte, now time.Duration) {
	s, set, tag := c.lock(key)
	defer s.mutex.Unlock()
	slot, _ := s.find(set, tag, key)
	if slot == nil {
		slot = oldest(set)
	}
	if *slot = 0; entryHeadSize+len(key)+len(value) <= len(s.ring)/4 {
		*slot = tag | s.write(key, value, now)
	}
}

// Delete forgets key.
func (c *Cache) Delete(key []byte) {
	s, set, tag := c.lock(key)
	defer s.mutex.Unlock()
	if slot, _ := s.find(set, tag, key); slot != nil {
		*slot = 0
	}
}

// Used returns how many bytes of entries the cache holds.
func (c *Cache) Used() (used int) {
	for i := range c.shards {
		s := &c.shards[i]
		s.mutex.Lock()
		size := uint64(len(s.ring))
		used += int(min(s.head-2*size, size))
		s.mutex.Unlock()
	}
	return used
}

func (s *shard) find(set *[ways]uint64, tag uint64, key []byte) (slot *uint64, entry []byte) {
	size := uint64(len(s.ring))
	for way, candidate := range set {
		position := candidate & positionMask
		if candidate&^positionMask != tag || s.head-position > size {
			continue
		}
		entry = s.ring[position%size:]
		if bytes.Equal(entry[entryHeadSize:][:order.Uint16(entry[keySizeAt:])], key) {
			return &set[way], entry
		}
	}
	return nil, nil
}

func oldest(set *[ways]uint64) *uint64 {
	slot := &set[0]
	for way := range set {
		if set[way]&positionMask < *slot&positionMask {
			slot = &set[way]
		}
	}
	return slot
}

// write adds an entry, which never wraps around the ring's end, and returns its position.
func (s *shard) write(key, value []byte, stored time.Duration) (position uint64) {
	size, needed := uint64(len(s.ring)), uint64(entryHeadSize+len(key)+len(value))
	if left := size - s.head%size; left < needed {
		s.head += left
	}
	position, s.head = s.head, s.head+needed
	entry := s.ring[position%size:]
	order.PutUint64(entry[storedAt:], uint64(stored))
	order.PutUint32(entry[valueSizeAt:], uint32(len(value)))
	order.PutUint16(entry[keySizeAt:], uint16(len(key)))
	copy(entry[entryHeadSize:], key)
	copy(entry[entryHeadSize+len(key):], value)
	return position
}

package cache

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

func TestOnlyTheLatestValueComesBack(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		size := 1024 + random.IntN(3073)
		c, latest, stored := New(size), map[string][]byte{}, map[string]time.Duration{}
		for step := range time.Duration(300) {
			key := fmt.Sprint(random.IntN(41))
			switch random.IntN(5) {
			case 0:
				c.Delete([]byte(key))
				delete(latest, key)
			case 1, 2:
				latest[key], stored[key] = bytes.Repeat([]byte{byte(step)}, 1+random.IntN(400)), step
				c.Put([]byte(key), latest[key], step)
				if _, _, found := c.Get(nil, []byte(key)); !found && len(latest[key]) < size/6 {
					t.Fatal("a new entry is missing")
				}
			}
			if value, at, found := c.Get(nil, []byte(key)); found && (!bytes.Equal(value, latest[key]) || at != stored[key]) {
				t.Fatalf("got %v of %v, want %v of %v", value, at, latest[key], stored[key])
			}
		}
		if c.Used() > size {
			t.Fatalf("it holds %d bytes", c.Used())
		}
	}
}

func TestEntriesInUseOutliveAFlood(t *testing.T) {
	const inUse = 1000
	c, value := New(1<<20), make([]byte, 80)
	key := func(i int) []byte { return fmt.Appendf(nil, "name-%d.example", i) }
	misses := 0
	for i := range 100 * inUse {
		c.Put(key(inUse+i), value, 0)
		if _, _, found := c.Get(nil, key(i%inUse)); !found {
			c.Put(key(i%inUse), value, 0)
			misses++
		}
	}
	if misses > 2*inUse {
		t.Errorf("%d misses, of which %d were first uses", misses, inUse)
	}
}

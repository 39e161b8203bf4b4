// Package network owns inference for a small neural network over hashed
// features. Each bag of features is pooled from one shared table of embeddings,
// and the pooled bags feed one hidden layer. All arithmetic is in integers, so
// every architecture computes the same result.
package network

import (
	"encoding/binary"
	"math"
)

// The shape of the network.
const (
	Width  = 16 // numbers in an embedding
	Slots  = 4  // bags that feed the hidden layer
	Hidden = 64
	// BagSize is how many features a bag holds. It drops any more.
	BagSize = 512
)

// The fixed-point scales: the integer that stands for 1.
const (
	EmbeddingOne = 64
	WeightOne    = 1 << 10
	LogitOne     = 1 << 10
	inputOne     = 1 << 8
	// HiddenOne is the scale of a hidden unit and of its bias.
	HiddenOne = inputOne * WeightOne
)

// MaxInput and MaxWeight bound what is multiplied, so that a hidden unit's
// Slots*Width products and its bias fit in 32 bits.
const (
	MaxInput  = 16
	MaxWeight = 4
)

// EmbeddingZero is the stored byte that stands for 0. Bytes without a sign can
// be added eight at a time.
const EmbeddingZero = 128

// Bag is a collection of feature hashes. The zero value is empty.
type Bag struct {
	count  int
	hashes [BagSize]uint32
}

// Add puts a feature in the bag.
func (b *Bag) Add(hash uint32) {
	if uint(b.count) < BagSize {
		b.hashes[b.count] = hash
		b.count++
	}
}

// Reset empties the bag.
func (b *Bag) Reset() { b.count = 0 }

// Hashes returns the features in the order that they were added.
func (b *Bag) Hashes() []uint32 { return b.hashes[:b.count] }

// Row returns which of a table's rows holds a feature's embedding.
func Row(hash uint32, rows int) int {
	const goldenRatio = 0x9E3779B1
	return int(uint64((hash^hash>>15)*goldenRatio) * uint64(rows) >> 32)
}

// Head is everything after the embeddings.
type Head struct {
	Weights [Slots][Hidden][Width]int16
	Bias    [Hidden]int32
	Output  [Hidden]int16
	Offset  int32
}

// Network is a trained network. Embeddings has Width bytes a row.
type Network struct {
	Embeddings []byte
	Head       Head
}

// Pool is a running sum of embeddings. The zero value is empty.
type Pool struct {
	sum   [Width]int32
	count int32
}

// Gather adds the embeddings of the features to the pool.
func (n *Network) Gather(pool *Pool, hashes []uint32) {
	const (
		alternate = 0x00ff00ff00ff00ff
		laneRoom  = 256 // bytes that add up within 16 bits
	)
	rows := len(n.Embeddings) / Width
	for len(hashes) > 0 {
		batch := hashes[:min(len(hashes), laneRoom)]
		hashes = hashes[len(batch):]
		var lowEven, lowOdd, highEven, highOdd uint64
		for _, hash := range batch {
			row := (*[Width]byte)(n.Embeddings[Row(hash, rows)*Width:])
			low, high := binary.LittleEndian.Uint64(row[:8]), binary.LittleEndian.Uint64(row[8:])
			lowEven += low & alternate
			lowOdd += low >> 8 & alternate
			highEven += high & alternate
			highOdd += high >> 8 & alternate
		}
		zero := int32(len(batch)) * EmbeddingZero
		for lane := range 4 {
			pool.sum[2*lane] += int32(uint16(lowEven>>(16*lane))) - zero
			pool.sum[2*lane+1] += int32(uint16(lowOdd>>(16*lane))) - zero
			pool.sum[2*lane+8] += int32(uint16(highEven>>(16*lane))) - zero
			pool.sum[2*lane+9] += int32(uint16(highOdd>>(16*lane))) - zero
		}
		pool.count += int32(len(batch))
	}
}

// State is the hidden layer before its activation. A copy can be fed further,
// so inputs that share bags share their cost.
type State [Hidden]int32

// Start returns the state before any bag is fed.
func (n *Network) Start() State { return n.Head.Bias }

// Feed adds a pool, divided by the root of its size, to the state.
func (n *Network) Feed(state *State, slot int, pool *Pool) {
	if pool.count == 0 {
		return
	}
	// IEEE 754 rounds a root and a quotient exactly, on every architecture.
	scale := int64(inputOne / EmbeddingOne << 16 / math.Sqrt(float64(pool.count)))
	var x [Width]int32
	for i, sum := range pool.sum {
		x[i] = int32(min(max((int64(sum)*scale+1<<15)>>16, -MaxInput*inputOne), MaxInput*inputOne))
	}
	for unit := range state {
		w := &n.Head.Weights[slot][unit]
		state[unit] += x[0]*int32(w[0]) + x[1]*int32(w[1]) + x[2]*int32(w[2]) + x[3]*int32(w[3]) +
			x[4]*int32(w[4]) + x[5]*int32(w[5]) + x[6]*int32(w[6]) + x[7]*int32(w[7]) +
			x[8]*int32(w[8]) + x[9]*int32(w[9]) + x[10]*int32(w[10]) + x[11]*int32(w[11]) +
			x[12]*int32(w[12]) + x[13]*int32(w[13]) + x[14]*int32(w[14]) + x[15]*int32(w[15])
	}
}

// Logit returns the network's output for a state, in units of 1/LogitOne.
func (n *Network) Logit(state *State) int32 {
	var sum int64
	for unit, value := range state {
		sum += int64(max(value, 0)) * int64(n.Head.Output[unit])
	}
	return int32(sum/(HiddenOne*WeightOne/LogitOne)) + n.Head.Offset
}

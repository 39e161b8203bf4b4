package learn

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"phishguard/classifier/network"
)

// exclusiveOr is a task that no linear model can learn, among many idle features.
func exclusiveOr(random *rand.Rand) *Example {
	a, b := random.Uint32N(2), random.Uint32N(2)
	example := &Example{Hashes: []uint32{a, 10 + b}, Goal: Goal{Kind: Kind(a ^ b)}, Weight: 1}
	for range random.IntN(300) {
		example.Hashes = append(example.Hashes, 100+random.Uint32N(500))
	}
	example.Ends = []int{1, 2, 2, len(example.Hashes)}
	return example
}

func integerLogit(n *network.Network, example *Example) float64 {
	state, start := n.Start(), 0
	for slot, end := range example.Ends {
		var pool network.Pool
		n.Gather(&pool, example.Hashes[start:end])
		n.Feed(&state, slot, &pool)
		start = end
	}
	return float64(n.Logit(&state)) / network.LogitOne
}

func TestIntegerNetworkComputesWhatWasLearned(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	learner := New(1<<12, random)
	for range 10_000 {
		learner.Learn(exclusiveOr(random))
	}
	trained := learner.Quantize()
	resumed := Resume(&trained, random)
	if !reflect.DeepEqual(resumed.Quantize(), trained) {
		t.Error("resuming changed the network")
	}
	for range 200 {
		example := exclusiveOr(random)
		var plain pass
		resumed.chooseRows(example)
		resumed.forward(&plain, false)
		got := integerLogit(&trained, example)
		if math.Abs(got-float64(plain.logit)) > 0.02 || got > 0 != (example.Goal.Kind == Positive) {
			t.Fatalf("goal %v: integers gave %.3f and floats %.3f", example.Goal, got, plain.logit)
		}
	}
}

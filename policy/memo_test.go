package policy

import (
	"fmt"
	"sync"
	"testing"

	"phishguard/internal/domain"
)

func TestMemoNeverMixesUpNames(t *testing.T) {
	memo := newScoreMemo()
	var workers sync.WaitGroup
	for range 2 {
		workers.Go(func() {
			for i := range 2 * memoSets * memoWays {
				if got := memo.get(domain.Name(fmt.Sprint(i)), func(domain.Name) float64 { return float64(i) }); got != float64(i) {
					t.Errorf("name %d got the score %v", i, got)
					return
				}
			}
		})
	}
	workers.Wait()
}

func TestMemoScoresANameOnce(t *testing.T) {
	memo, calls := newScoreMemo(), 0
	for range 3 {
		memo.get("a.example", func(domain.Name) float64 { calls++; return 0 })
	}
	if calls != 1 {
		t.Errorf("%d calls", calls)
	}
}

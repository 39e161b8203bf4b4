package pages

import (
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"phishguard/policy"
)

func TestALedgerIsBoundedByDeviceAndByAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var facts ledger[int]
		quiet, noisy := policy.Client{Addr: netip.MustParseAddr("10.0.0.1")}, policy.Client{Addr: netip.MustParseAddr("10.0.0.2")}
		facts.add(quiet, -1)
		for i := range 2 * ledgerLength {
			facts.add(noisy, i)
		}
		if kept := facts.about(noisy); len(kept) != ledgerShare || kept[0] != 2*ledgerLength-ledgerShare || !slices.Equal(facts.about(quiet), []int{-1}) {
			t.Errorf("the noisy device has %v, and the quiet one %v", kept, facts.about(quiet))
		}
		time.Sleep(ledgerAge + time.Second)
		if _, found := facts.take(func(entry[int]) bool { return true }); found {
			t.Error("an entry outlived its age")
		}
	})
}

package reports

import (
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"testing"
)

func TestBoundsAndRestart(t *testing.T) {
	dir := t.TempDir()
	open := func() *Inbox {
		inbox := NewInbox(slog.New(slog.DiscardHandler))
		inbox.Open(dir)
		return inbox
	}
	inbox, noisy := open(), netip.MustParseAddr("10.0.0.1")
	for i := range 2 * (maxPerClient + 1) {
		if _, accepted := inbox.Add(Report{Client: noisy, Host: fmt.Sprint(i / 2)}); accepted != (i/2 < maxPerClient) {
			t.Errorf("report %d: accepted is %v", i, accepted)
		}
	}
	inbox.Add(Report{Client: noisy.Next(), Host: "a.example", Comment: "\x1b\u202e" + strings.Repeat("ü", 999)})
	inbox.Dismiss(inbox.All()[1].ID)
	if all := open().All(); len(all) != maxPerClient || all[0].Comment != strings.Repeat("ü", maxCommentLength) {
		t.Errorf("after a restart: %+v", all)
	}
}

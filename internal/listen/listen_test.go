package listen

import (
	"errors"
	"net"
	"net/netip"
	"runtime"
	"strings"
	"testing"

	"phishguard/internal/testkit"
)

func TestAGroupChangesWhollyOrNotAtAll(t *testing.T) {
	address := func() netip.AddrPort { return netip.MustParseAddrPort(testkit.FreeAddress(t)) }
	kept, dropped, added, taken := address(), address(), address(), address()
	other, err := TCP(taken)
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	group := Group[*net.TCPListener]{Open: TCP, Serve: func(*net.TCPListener) {}}
	defer group.Close()
	apply := func(addresses ...netip.AddrPort) error {
		var change Change
		err := group.Prepare(&change, addresses)
		if err != nil {
			change.Abort()
		} else {
			change.Commit()
		}
		return err
	}
	expectOpen := func(want map[netip.AddrPort]bool) {
		t.Helper()
		for address, open := range want {
			conn, err := net.Dial("tcp", address.String())
			if err == nil {
				conn.Close()
			}
			if (err == nil) != open {
				t.Errorf("%s: open should be %v, got %v", address, open, err)
			}
		}
	}

	if err := apply(kept, dropped); err != nil {
		t.Fatal(err)
	}
	first := group.sockets[kept]
	if err := apply(kept, added, taken); !IsTaken(err) {
		t.Fatalf("got %v", err)
	}
	expectOpen(map[netip.AddrPort]bool{kept: true, dropped: true, added: false})
	if err := apply(kept, added); err != nil || group.sockets[kept] != first {
		t.Fatalf("got %v, or the socket that stayed was opened again", err)
	}
	expectOpen(map[netip.AddrPort]bool{kept: true, dropped: false, added: true})
}

func TestATakenPortNamesItsHolder(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells who holds a port")
	}
	address := netip.MustParseAddrPort(testkit.FreeAddress(t))
	stream, streamErr := TCP(address)
	datagrams, datagramsErr := UDP(address)
	if err := errors.Join(streamErr, datagramsErr); err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	defer datagrams.Close()
	_, streamErr = TCP(address)
	_, datagramsErr = UDP(address)
	for _, err := range []error{streamErr, datagramsErr} {
		if err == nil || !strings.Contains(err.Error(), "another of this daemon's listeners") {
			t.Errorf("got %v", err)
		}
	}
	if remedy := (Process{"systemd-resolve", 1 << 30}).Remedy(); !strings.Contains(remedy, "DNSStubListener=no") {
		t.Errorf("got %q", remedy)
	}
}

func TestAnAddressThatIsNotUpYetBinds(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can bind an address that it lacks")
	}
	conn, err := UDP(netip.MustParseAddrPort("198.51.100.77:15353"))
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
}

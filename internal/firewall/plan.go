// Package firewall owns phishguard's nftables table, and the gate through
// which that table hands traffic to the daemon.
//
// A plain redirect would skip the forward chain, and so let out a camera that
// the router's firewall bars. Here the first packet of a connection takes its
// ordinary way through that firewall. Only if it comes out accepted, and is
// about to leave by the uplink, does the table take it and give it to the
// gate. The gate sends it back in over loopback, where it is redirected, and
// connection tracking carries the rest of the connection in the kernel.
package firewall

import (
	"crypto/sha256"
	"errors"
	"net/netip"
	"time"

	"go4.org/netipx"

	"phishguard/internal/config"
)

// TableName is the name of the table, in the inet family.
const TableName = "phishguard"

// Lease is how long the rules stay in force without being renewed.
const Lease = 12 * time.Second

// ErrMissing says that the table is not in the kernel, or has lost its rules.
var ErrMissing = errors.New("the nftables table " + TableName + " is not installed")

// Ports are where the daemon takes intercepted traffic. They are in a row.
type Ports struct{ DNS, Web, Pages, PagesTLS uint16 }

// PortsFrom returns the ports that start at first.
func PortsFrom(first uint16) Ports { return Ports{first, first + 1, first + 2, first + 3} }

// Plan is all that the table depends on.
type Plan struct {
	// Interfaces are the LAN's. Traffic is taken only if it would leave by one
	// of Uplinks, as the daemon's own connections do.
	Interfaces, Uplinks []string
	Ports               Ports
	// Targets holds an address of this machine for each family that has one.
	// Clients never see it.
	Targets []netip.Addr

	DNS, Web, RejectQUIC bool
	FailClosed           bool

	// Pages are the page addresses that no interface has.
	Pages []netipx.IPRange
	// Answered are this machine's addresses where the daemon itself has port 53.
	Answered []netipx.IPRange
	// Untouched are the destinations that are left alone.
	Untouched []netipx.IPRange
	// DoH are the addresses of known DNS over HTTPS services.
	DoH          []netipx.IPRange
	ExemptRanges []netipx.IPRange
	ExemptMACs   []config.MAC

	// Members are tried in order. A client that none matches is in Groups[0].
	Members []Member
	Groups  []Group
}

// Group is what is rejected for the clients of some policies.
type Group struct {
	RejectDoT, RejectDoH bool
	Listed               []netipx.IPRange
	// Shared are those of Listed that honest sites may have too. On the web's
	// ports only a name can tell, so there they are not rejected.
	Shared []netipx.IPRange
}

// Member puts a MAC or a range into a group.
type Member struct {
	Client config.Client
	Group  int
}

// Kind is what the table did with a packet that it reports.
type Kind string

// The kinds. A taken packet goes no further unless the gate passes it.
const (
	Taken          Kind = "taken"
	RejectedDoT    Kind = "dot"
	RejectedDoH    Kind = "doh"
	RejectedListed Kind = "listed"
)

// Packet is what the gate tells of a packet.
type Packet struct {
	Kind                Kind
	Source, Destination netip.Addr
	// MAC is the last hop's, or zero.
	MAC config.MAC
}

// Path is one of the two ways by which a device's redirected packets come in.
type Path struct {
	Source netip.Addr
	// Passed is whether they come from the gate, and not straight from the LAN.
	Passed bool
}

// Passage counts the packets on a path, before and after the router's own
// firewall. A count starts anew once it has stood still for a while.
type Passage struct{ Offered, Admitted uint64 }

// Fingerprint changes with any of the table's chains and rules.
type Fingerprint [sha256.Size]byte

package policy

import (
	"net/netip"
	"sync/atomic"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/weburl"
)

// Surroundings is what the engine needs to know of the LAN.
type Surroundings interface {
	// Serves reports whether an address is served without being named.
	Serves(netip.Addr) bool
	MAC(netip.Addr) config.MAC
}

// Engine makes decisions from the current snapshot, the admin's overrides and
// the users' continues.
// It is safe for concurrent use once it has a snapshot.
type Engine struct {
	surroundings Surroundings
	snapshot     atomic.Pointer[Snapshot]
	overrides    atomic.Pointer[overrideSet] // nil while there is none
	grants       grants
	shareGrant   func(Grant)
}

// NewEngine returns an engine that waits for its first snapshot.
func NewEngine(surroundings Surroundings) *Engine { return &Engine{surroundings: surroundings} }

// Use makes snapshot the one for every later decision.
func (e *Engine) Use(snapshot *Snapshot) {
	snapshot.overrides = &e.overrides
	e.snapshot.Store(snapshot)
}

// Admit identifies the client at addr, and reports whether it is served at all.
// id is the client id that it presented, if any. An unknown one changes nothing.
func (e *Engine) Admit(addr netip.Addr, id string) (client Client, served bool) {
	addr = addr.Unmap()
	networks := &e.snapshot.Load().networks
	client = Client{Addr: addr.WithZone(""), MAC: e.surroundings.MAC(addr), ID: networks.knownID(id)}
	return client, e.surroundings.Serves(addr) || networks.find(client) != nil
}

// PolicyFor returns the policy that applies to client now.
func (e *Engine) PolicyFor(client Client) *Policy { return e.snapshot.Load().policyFor(client) }

// Decide judges a request. It allocates nothing for a name.
func (e *Engine) Decide(req *Request) Verdict {
	policy := e.PolicyFor(req.Client)
	overrides := e.overrides.Load().layersFor(req, policy)
	verdict := policy.judge(req, &overrides)
	if verdict.Judged == Warn && e.grants.holds(req.Client, req.Host, policy.ContinueFor) {
		verdict = Verdict{Cause: ByGrant}
	}
	verdict.Policy, verdict.Paused = policy, overrides.paused()
	if policy.Mode != config.Monitor && !verdict.Paused {
		verdict.Action = verdict.Judged
	}
	return verdict
}

// Continue lifts warnings about host for the client's device, for as long as
// its policy says. It never lifts a block.
func (e *Engine) Continue(client Client, host weburl.Host) {
	host.Name = host.Name.Clone()
	given := Grant{client, host, time.Now()}
	e.grants.add(client, host, given.Given)
	if e.shareGrant != nil {
		e.shareGrant(given)
	}
}

// Grant is a continue, as gateways tell each other of it.
type Grant struct {
	Client Client
	Host   weburl.Host
	Given  time.Time
}

// ShareGrants has share, which must not block, told of each later Continue.
// It is called before the engine is in use.
func (e *Engine) ShareGrants(share func(Grant)) { e.shareGrant = share }

// AdoptGrant takes up a continue that another gateway gave.
func (e *Engine) AdoptGrant(given Grant) {
	e.grants.add(given.Client, given.Host, given.Given)
	// This gateway may be a router away, where it sees no MAC.
	if given.Client.ID == "" && e.surroundings.MAC(given.Client.Addr) == (config.MAC{}) {
		e.grants.add(Client{Addr: given.Client.Addr}, given.Host, given.Given)
	}
}

// HasContinued reports whether the client's device has an unexpired continue for host.
func (e *Engine) HasContinued(client Client, host weburl.Host) bool {
	return e.grants.holds(client, host, e.PolicyFor(client).ContinueFor)
}

// Package overrides owns the allows, blocks and pauses that an admin makes at
// run time: their form, their file, their expiry, and how the copies of several
// gateways merge.
package overrides

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"phishguard/internal/config"
	"phishguard/policy"
)

// Action is what an override does.
type Action string

// The actions.
const (
	Allow Action = "allow"
	Block Action = "block"
	Pause Action = "pause"
)

const (
	maxTargetBytes = 2048
	maxNoteBytes   = 500
)

// Override is one allow, block or pause.
type Override struct {
	// ID is the same on every gateway. One target and scope can have a lasting
	// override, a timed allow and a timed block; the latest in force decides.
	ID     string `json:"id"`
	Action Action `json:"action"`
	// Target is a rule as the config takes it. A pause has none.
	Target string `json:"target,omitempty"`
	// At most one of Device (an address or a MAC) and Policy is set.
	Device string `json:"device,omitempty"`
	Policy string `json:"policy,omitempty"`
	// Until is zero for an override that lasts.
	Until time.Time `json:"until,omitzero"`
	Note  string    `json:"note,omitempty"`
	By    string    `json:"by"`
	// Changed orders the versions of one override, and only ever grows.
	Changed time.Time `json:"changed"`
	// Removed keeps a deletion on record, for a gateway that missed it.
	Removed bool `json:"removed,omitempty"`
}

// ErrInvalid is wrapped by the errors about what an override says.
var ErrInvalid = errors.New("not a valid override")

// ParseDevice reads an address or a MAC.
func ParseDevice(text string) (policy.Scope, error) {
	client, err := config.ParseClient(text)
	if err != nil || !client.Prefix.IsSingleIP() && client.MAC == (config.MAC{}) {
		return policy.Scope{}, errors.New("write one device's address, MAC or name")
	}
	return policy.Scope{MAC: client.MAC, Addr: client.Prefix.Addr()}, nil
}

// Compile checks o, puts it in its canonical form, and returns it as the engine takes it.
func (o *Override) Compile() (compiled policy.Override, err error) {
	if compiled.Scope, err = o.scope(); err == nil {
		compiled.Rule, err = o.rule()
	}
	if err == nil && (len(o.Note) > maxNoteBytes || strings.ContainsFunc(o.Note, breaksLine)) {
		err = fmt.Errorf("keep the note to one line of %d bytes", maxNoteBytes)
	}
	if err != nil {
		return compiled, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if o.Action == Block {
		compiled.Action = policy.Block
	}
	compiled.Until = o.Until
	slot := o.subject()
	if o.Action != Pause && !o.Until.IsZero() {
		slot += "\n" + string(o.Action)
	}
	id := sha256.Sum256([]byte(slot))
	o.ID = hex.EncodeToString(id[:8])
	return compiled, nil
}

// subject is the same for overrides of one target for the same devices.
func (o *Override) subject() string { return o.Device + "\n" + o.Policy + "\n" + o.Target }

func (o *Override) scope() (policy.Scope, error) {
	switch {
	case o.Device == "":
		return policy.Scope{Policy: o.Policy}, nil
	case o.Policy != "":
		return policy.Scope{}, errors.New("give a device or a policy, not both")
	}
	scope, err := ParseDevice(o.Device)
	if err != nil {
		return scope, err
	}
	if o.Device = scope.MAC.String(); scope.Addr.IsValid() {
		o.Device = scope.Addr.String()
	}
	return scope, nil
}

func (o *Override) rule() (*config.Rule, error) {
	switch {
	case o.Action == Pause && o.Target == "":
		return nil, nil
	case o.Action == Pause:
		return nil, errors.New("a pause has no target; use allow for one name")
	case o.Action != Allow && o.Action != Block:
		return nil, errors.New("the action is one of allow, block and pause")
	case strings.TrimSpace(o.Target) == "" || len(o.Target) > maxTargetBytes:
		return nil, fmt.Errorf("give a name, an address, a range or a URL of up to %d bytes", maxTargetBytes)
	}
	rule, err := config.ParseRule(strings.TrimSpace(o.Target))
	if err != nil {
		return nil, err
	}
	o.Target = rule.String()
	return &rule, nil
}

// AppliesAt reports whether o is neither removed nor expired.
func (o Override) AppliesAt(now time.Time) bool {
	return !o.Removed && (o.Until.IsZero() || now.Before(o.Until))
}

// Supersedes reports whether o is a later version than other. Every gateway
// settles a tie the same way.
func (o Override) Supersedes(other Override) bool {
	if !o.Changed.Equal(other.Changed) {
		return o.Changed.After(other.Changed)
	}
	content := func(o Override) string { return fmt.Sprintln(o.Removed, o.Action, o.Until.UnixMicro(), o.Note, o.By) }
	return content(o) > content(other)
}

// recordAge is how long a gateway may be away and still learn of a deletion.
const recordAge = 90 * 24 * time.Hour

// forgettable reports whether o ended so long ago that no gateway needs to know.
func (o Override) forgettable(now time.Time) bool {
	return !o.AppliesAt(now) && now.Sub(o.Changed) > recordAge
}

// Audience says whom o is for.
func (o Override) Audience() string {
	scope, _ := o.scope()
	return scope.String()
}

// String describes o on one line.
func (o Override) String() string {
	text := strings.TrimSpace(string(o.Action)+" "+o.Target) + " for " + o.Audience()
	if !o.Until.IsZero() {
		text += " until " + o.Until.Local().Format("2 Jan 15:04:05 MST")
	}
	return text
}

func breaksLine(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }

// Change describes the latest change to o, for the audit trail.
func (o Override) Change() string {
	switch {
	case o.Removed:
		return "removed: " + o.String()
	case o.Note != "":
		return o.String() + " (" + o.Note + ")"
	}
	return o.String()
}

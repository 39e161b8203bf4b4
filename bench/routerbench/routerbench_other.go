//go:build !linux

package routerbench

import (
	"errors"

	"phishguard/bench/harness"
)

// Run fails, as interception needs Linux.
func Run(*harness.Rig) error { return errors.ErrUnsupported }

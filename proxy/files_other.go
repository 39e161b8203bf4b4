//go:build !unix

package proxy

import "math"

func fileLimit() int { return math.MaxInt32 }

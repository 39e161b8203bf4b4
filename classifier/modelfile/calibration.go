package modelfile

import "math"

// Halvings is how many halvings of the share of honest sites are measured. The
// last is about 1 in 8,000.
const Halvings = 13

// Calibration turns a logit into a false-alarm rate. One honest site in 2^k has
// a logit above entry k. The entries rise strictly.
type Calibration [Halvings + 1]int32

func (c *Calibration) valid() bool {
	for k := range Halvings {
		if c[k] >= c[k+1] {
			return false
		}
	}
	return true
}

// Share returns the share of honest sites whose logit is at least this high.
// It uses only operations that IEEE 754 rounds exactly, and none that a
// compiler may fuse, so every architecture returns the same bits.
func (c *Calibration) Share(logit int32) float64 {
	if logit <= c[0] {
		return 1
	}
	for k := range Halvings {
		if logit < c[k+1] {
			step := float64(c[k+1]) - float64(c[k])
			return math.Ldexp(2-(float64(logit)-float64(c[k]))/step, -k-1)
		}
	}
	// The tail leaves at about the slope of the last four halvings. It falls as
	// a power, and so more slowly than they did, which keeps high scores apart.
	span := float64(c[Halvings]) - float64(c[Halvings-4])
	fall := span / (span + (float64(logit) - float64(c[Halvings])))
	return math.Ldexp(fall*fall*fall, -Halvings)
}

package testkit

import (
	"runtime/debug"
	"slices"
)

// UnderRaceDetector reports whether the tests were built with -race, which
// turns off some of the compiler's ways to avoid an allocation.
func UnderRaceDetector() bool {
	build, _ := debug.ReadBuildInfo()
	return build != nil && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

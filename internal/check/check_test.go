package check

import (
	"bufio"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestEveryLineEndingSplits(t *testing.T) {
	lines := bufio.NewScanner(iotest.OneByteReader(strings.NewReader("a\rb\r\nc\nd\r")))
	lines.Split(splitLines)
	var got []string
	for lines.Scan() {
		got = append(got, lines.Text())
	}
	if !slices.Equal(got, []string{"a", "b", "c", "d"}) {
		t.Errorf("the lines are %q", got)
	}
}

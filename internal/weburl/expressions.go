package weburl

import (
	"iter"
	"strings"
)

// Safe Browsing's bounds on the look-ups for one URL.
const (
	maxSuffixLabels = 7
	maxDirectories  = 4
)

// Expressions yields the hosts and paths under which a URL feed may list u,
// the most specific first, as Safe Browsing defines them. A path comes with
// its query, which is empty for all but the whole URL.
func (u *URL) Expressions() iter.Seq[Expression] {
	return func(yield func(Expression) bool) { u.yieldHosts(yield) }
}

func (u *URL) yieldHosts(yield func(Expression) bool) {
	if !u.yieldPaths(u.Host.String(), yield) {
		return
	}
	for parent := u.Name.Parent(); parent.Parent() != ""; parent = parent.Parent() {
		if strings.Count(string(parent), ".") < maxSuffixLabels && !u.yieldPaths(string(parent), yield) {
			return
		}
	}
}

// Expression is one look-up key for a URL: its three fields, joined.
type Expression struct{ Host, Path, Query string }

// Exact returns the expression that stands for u itself.
func (u *URL) Exact() Expression {
	if u.Query == "?" {
		return Expression{Host: u.Host.String(), Path: u.Path}
	}
	return Expression{u.Host.String(), u.Path, u.Query}
}

func (e Expression) String() string { return e.Host + e.Path + e.Query }

func (u *URL) yieldPaths(host string, yield func(Expression) bool) bool {
	if len(u.Query) > len("?") && !yield(Expression{host, u.Path, u.Query}) {
		return false
	}
	if !yield(Expression{Host: host, Path: u.Path}) {
		return false
	}
	var ends [maxDirectories]int
	count := 0
	for i := 0; i < len(u.Path)-1 && count < maxDirectories; i++ {
		if u.Path[i] == '/' {
			ends[count] = i + 1
			count++
		}
	}
	for count--; count >= 0; count-- {
		if !yield(Expression{Host: host, Path: u.Path[:ends[count]]}) {
			return false
		}
	}
	return true
}

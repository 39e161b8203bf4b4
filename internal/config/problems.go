package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxProblems bounds an error's length: past it, the file is not a config.
const maxProblems = 100

// Problem is one fault in the configuration. It never holds a secret.
type Problem struct {
	Source string // a file, or an environment variable
	Line   int    // 0 if the source has no lines
	Key    string // such as "policies[1].warn_at"; empty if the whole source is at fault
	Text   string // what is wrong, and the remedy
}

// String returns "file:line: key: text", which editors and CI logs link.
func (p Problem) String() string {
	where := place{p.Source, p.Line}.String()
	if p.Key == "" {
		return where + ": " + p.Text
	}
	return where + ": " + p.Key + ": " + p.Text
}

// Problems is the error of Load, Parse and Validate, in the order of the files.
type Problems []Problem

// Error returns one line for each problem.
func (ps Problems) Error() string {
	lines := ps[:min(len(ps), maxProblems)].lines()
	if len(ps) > maxProblems {
		lines = append(lines, "and more: fix these first")
	}
	return strings.Join(lines, "\n")
}

func (ps Problems) lines() []string {
	var lines []string
	for _, problem := range ps {
		lines = append(lines, problem.String())
	}
	return lines
}

// place is where something was written.
type place struct {
	source string
	line   int
}

func (p place) String() string {
	if p.line == 0 {
		return p.source
	}
	return p.source + ":" + strconv.Itoa(p.line)
}

// report collects problems, and remembers where each key was written so that
// checks on the finished Config can still point at a line.
type report struct {
	problems Problems
	notes    Problems
	places   map[string]place
	// unusable holds the keys whose value could not be read or was refused.
	// Checks skip them, so that one mistake makes one problem.
	unusable map[string]bool
	// secrets holds what each key took from secret files.
	secrets map[string][]string
}

func (r *report) isFull() bool { return len(r.problems) > maxProblems }

func (r *report) add(at place, key, format string, args ...any) {
	if !r.isFull() {
		r.problems = append(r.problems, r.problem(at, key, format, args))
	}
}

func (r *report) problem(at place, key, format string, args []any) Problem {
	text := fmt.Sprintf(format, args...)
	for _, secret := range r.secrets[key] {
		text = regexp.MustCompile("(?i)"+regexp.QuoteMeta(secret)).ReplaceAllLiteralString(text, "(secret)")
	}
	return Problem{at.source, at.line, key, text}
}

// refuse reports the value of a key, unless it has been reported already.
func (r *report) refuse(key, format string, args ...any) {
	if r.usable(key) {
		r.unusable[key] = true
		r.add(r.placeOf(key), key, format, args...)
	}
}

func (r *report) note(key, format string, args ...any) {
	r.notes = append(r.notes, r.problem(r.placeOf(key), key, format, args))
}

// given reports whether the admin wrote the key.
func (r *report) given(key string) bool {
	_, found := r.places[key]
	return found
}

func (r *report) usable(key string) bool {
	for ; key != ""; key = parentKey(key) {
		if r.unusable[key] {
			return false
		}
	}
	return true
}

// placeOf returns where the key was written, or else the entry that lacks it.
func (r *report) placeOf(key string) place {
	for ; key != ""; key = parentKey(key) {
		if at, found := r.places[key]; found {
			return at
		}
	}
	return place{source: "built-in defaults"}
}

func (r *report) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(r.problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Line, b.Line))
	})
	return r.problems
}

func parentKey(key string) string { return key[:max(strings.LastIndexAny(key, ".["), 0)] }

func itemKey(key string, index int) string { return key + "[" + strconv.Itoa(index) + "]" }

func childKey(key, name string) string {
	if key == "" {
		return name
	}
	return key + "." + name
}

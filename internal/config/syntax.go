package config

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The bounds on all files together, once aliases are written out.
const (
	maxExpandedSize = 16 << 20
	nodeSize        = 64 // what a key or value counts for, beside its text
	maxDepth        = 32
)

var errTooLarge = fmt.Errorf("with aliases and secrets written out, the configuration is over %d MiB or %d levels deep; "+
	"use fewer aliases, and move long runs of names to a list file", maxExpandedSize>>20, maxDepth)

// parseYAML returns the one document in text, or reports why not and returns nil.
func (l *loader) parseYAML(from *source, text string) *yaml.Node {
	documents, err := parseDocuments(text)
	switch {
	case err != nil:
		line, remedy := explainSyntax(text, err)
		l.abandon(from.place(line), "", "not valid YAML: %s", remedy)
	case len(documents) == 0:
		l.abandon(from.place(1), "", "has no settings, as if only half saved; if that is meant, write {} in it")
	case len(documents) > 1:
		l.abandon(from.place(documents[1].Line), "", "a second YAML document starts here; remove the --- above it")
	case !l.afford(documents[0], 0):
		l.abandon(from.place(1), "", "%v", errTooLarge)
	default:
		return documents[0]
	}
	return nil
}

// parseDocuments returns the documents that are not empty.
func parseDocuments(text string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; root.Tag != nullTag {
			documents = append(documents, root)
		}
	}
}

// afford charges a node and all that it refers to against the bounds, so that
// later steps can follow aliases freely.
func (l *loader) afford(node *yaml.Node, depth int) bool {
	if l.spent += nodeSize + len(node.Value); l.spent > maxExpandedSize || depth > maxDepth {
		return false
	}
	if node.Alias != nil {
		return l.afford(node.Alias, depth+1)
	}
	for _, child := range node.Content {
		if !l.afford(child, depth+1) {
			return false
		}
	}
	return true
}

// syntaxRemedies are the usual causes of a syntax error, by the look of its line.
var syntaxRemedies = []struct {
	line   *regexp.Regexp
	remedy string
}{
	{regexp.MustCompile(`^ *\t`), "the line is indented with a tab; indent with spaces"},
	{regexp.MustCompile("^```"), "a code fence was pasted with the text; remove its lines"},
	{regexp.MustCompile(`\x00`), "it holds zero bytes; save the whole file again, as UTF-8"},
	{regexp.MustCompile(`[\x{a0}“”‘’]`), "it has a no-break space or curly quotes; retype them as plain ones"},
	{regexp.MustCompile(`[\s\[,]\*\.`), "a name covers its subdomains, so leave out the *. (a file pattern needs quotes)"},
	{regexp.MustCompile(`[\s\[,]\*\w`), "an alias needs an &anchor earlier in the same file; other values that start with * need quotes"},
	{regexp.MustCompile(`"[^"]*\\`), "a backslash is special between double quotes; use single quotes"},
	{regexp.MustCompile(`[\s\[,](\[[0-9a-fA-F:]+\]|:[:\d]|\|\||@@)|[\[,][^"']*(\$\{|\?)`), "put the value in quotes"},
	{regexp.MustCompile(`\[[^\]]*$`), "a [ is not closed; add the ], or check that the file was saved whole"},
	{regexp.MustCompile(`^[\s-]*\w+(:\S|\s*=)`), "write a colon and a space after each key"},
	{regexp.MustCompile(``), "check the indentation, colons, quotes and brackets here and just above"},
}

var (
	parserPrefix    = regexp.MustCompile(`^yaml: (line \d+: )?`)
	noBreakAfterKey = regexp.MustCompile(`^[\s-]*\w+:\x{a0}`)
)

// explainSyntax finds the line of a syntax error and a remedy. The parser names
// the start of the enclosing block or no line at all, so this searches for the
// shortest run of lines that fails in the same way.
func explainSyntax(text string, cause error) (line int, remedy string) {
	lines := strings.SplitAfter(text, "\n")
	first, last := 1, len(lines)
	for first < last {
		middle := (first + last) / 2
		if _, err := parseDocuments(strings.Join(lines[:middle], "")); err != nil && err.Error() == cause.Error() {
			last = middle
		} else {
			first = middle + 1
		}
	}
	// The parser reads a no-break space as a letter, and stumbles on a later line.
	if earlier := slices.IndexFunc(lines[:first], noBreakAfterKey.MatchString); earlier >= 0 {
		first = earlier + 1
	}
	for _, known := range syntaxRemedies {
		if known.line.MatchString(lines[first-1]) {
			remedy = known.remedy
			break
		}
	}
	// The parser quotes the name of an unknown anchor, which may be a secret that starts with *.
	detail := parserPrefix.ReplaceAllString(cause.Error(), "")
	if strings.HasPrefix(detail, "unknown anchor") {
		detail = "unknown anchor"
	}
	return first, remedy + " (" + detail + ")"
}

// Package importer owns turning an AdGuard Home or Blocky config into ours,
// and naming whatever has no counterpart.
package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"phishguard/internal/config"
)

// maxFileSize is far above a config with tens of thousands of rules.
const maxFileSize = 16 << 20

// Result is a converted config.
type Result struct {
	// Source is the product that the file came from.
	Source string
	Config []byte
	// Files are the lists that the config names, by their paths. They hold the
	// rules that a policy cannot.
	Files map[string][]byte
	// Notes say what was left out, or now means something else.
	Notes []string
}

// Convert reads the config at path. listDir is the folder for Result.Files,
// and checks are those of config.Load.
func Convert(path, listDir string, checks ...config.Check) (*Result, error) {
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	var root section
	if err := yaml.Unmarshal(text, &root); err != nil {
		return nil, fmt.Errorf("%s is not a YAML config of AdGuard Home or Blocky: %w", path, err)
	}
	sourceDir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	d := newDraft(sourceDir, listDir, checks)
	switch {
	case root.hasAny("upstream", "upstreams", "blocking", "customDNS", "conditional"):
		d.Source = "Blocky"
		readBlocky(d, root)
	case root.hasAny("schema_version", "filters", "user_rules") || root.child("dns").hasAny("upstream_dns", "bind_hosts"):
		d.Source = "AdGuard Home"
		readAdGuard(d, root)
	default:
		return nil, fmt.Errorf("%s is no config of AdGuard Home or Blocky; give AdGuardHome.yaml, or Blocky's config.yml", path)
	}
	if rest := root.remaining(""); len(rest) > 0 {
		d.note("left out, with no counterpart or a default of ours in their place: %s", strings.Join(rest, ", "))
	}
	return d.finish()
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s is over %d MiB, which is too large for a config", path, maxFileSize>>20)
	}
	return text, err
}

func (d *draft) finish() (*Result, error) {
	var text bytes.Buffer
	fmt.Fprintf(&text, "# Imported from %s. The two phishing feeds and the model are phishguard's own.\n", d.Source)
	for _, note := range d.Notes {
		fmt.Fprintf(&text, "# note: %s\n", note)
	}
	text.WriteString("\n")
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(d.file), encoder.Close()); err != nil {
		return nil, err
	}
	if _, err := config.Parse(text.String(), d.checks...); err != nil {
		return nil, fmt.Errorf("these settings do not fit together in phishguard; change them in the source, and import it again:\n%w", err)
	}
	d.Config = text.Bytes()
	return &d.Result, nil
}

package config

import (
	"os"
	"reflect"
	"strings"

	"github.com/spf13/viper"
)

// Check lets the package that understands a key's values refuse one, with the
// same file and line as any other problem.
type Check struct {
	Key    string                  // a key outside any list's entries, such as "dns.records"
	Accept func(text string) error // called with the key's value, or with each of them
}

// Load reads the file at path, or takes the built-in defaults if path is empty,
// and applies the environment's overrides. Its error is Problems.
func Load(path string, checks ...Check) (*Config, error) {
	l := newLoader(checks)
	return l.load(path)
}

// LoadAtStart is Load for a daemon that must come up: it leaves it to the
// caller whether list files can be read.
func LoadAtStart(path string, checks ...Check) (*Config, error) {
	l := newLoader(checks)
	l.listsMayFail = true
	return l.load(path)
}

// Validate is Load for a machine other than the gateway: a secret, list, model
// or certificate file that is absent is a note. A value that needs an absent
// secret is left unset, so the Config is for showing, not for serving.
func Validate(path string, checks ...Check) (cfg *Config, notes []string, err error) {
	l := newLoader(checks)
	l.filesMayLack, l.secretsMayLack = true, true
	cfg, err = l.load(path)
	return cfg, l.notes.lines(), err
}

// Parse reads a configuration from text, for tests. The environment does not
// apply, empty text means the defaults, paths are relative to the working
// directory, and list, model and certificate files need not exist.
func Parse(yamlText string, checks ...Check) (*Config, error) {
	l := newLoader(checks)
	l.filesMayLack = true
	if strings.TrimSpace(yamlText) != "" {
		l.readDocument(&source{name: "config", dir: "."}, []byte(yamlText))
	}
	return l.finish()
}

// loader holds the state of one load.
type loader struct {
	report
	checks                       []Check
	filesMayLack, secretsMayLack bool
	listsMayFail                 bool

	// layers picks between the files and the environment. Its values stay YAML
	// nodes, because viper's own decoding loses lines and makes port 70000 4464.
	layers    *viper.Viper
	written   map[string][]value // what the files say for each setting
	misspelt  map[string]bool    // keys that an unknown key was probably meant as
	files     []os.FileInfo      // read so far
	reading   []os.FileInfo      // the chain of includes that leads here
	spent     int                // of maxExpandedSize
	inherited int                // of maxInheritedEntries
	// incomplete is whether a file could not be read, and so whether names that
	// seem undefined may be defined after all.
	incomplete bool
}

func newLoader(checks []Check) *loader {
	return &loader{
		report:   report{places: map[string]place{}, unusable: map[string]bool{}, secrets: map[string][]string{}},
		checks:   checks,
		layers:   viper.New(),
		written:  map[string][]value{},
		misspelt: map[string]bool{},
	}
}

func (l *loader) load(path string) (*Config, error) {
	if path != "" {
		if err := l.readFile(path); err != nil {
			l.abandon(place{source: path}, "", "%v; give --config the path of a YAML file", err)
		}
	}
	l.bindEnvironment()
	return l.finish()
}

func (l *loader) finish() (*Config, error) {
	cfg := defaults()
	if err := l.layers.MergeConfigMap(l.fileLayer()); err != nil {
		return nil, err
	}
	for _, setting := range settings {
		target := reflect.ValueOf(cfg).Elem().FieldByIndex(setting.index)
		switch winner := l.layers.Get(setting.key).(type) {
		case []value:
			l.decodeSetting(winner, setting, target)
		case string:
			l.decodeVariable(winner, setting, target)
		}
	}
	if !l.incomplete {
		l.crossCheck(cfg)
	}
	if err := l.err(); err != nil {
		return nil, err
	}
	return cfg, nil
}

// fileLayer returns what the files say as the nested maps that viper takes.
func (l *loader) fileLayer() map[string]any {
	nested := viper.New()
	for key, values := range l.written {
		nested.Set(key, values)
	}
	return nested.AllSettings()
}

func (l *loader) abandon(at place, key, format string, args ...any) {
	l.incomplete = true
	l.add(at, key, format, args...)
}

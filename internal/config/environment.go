package config

import (
	"os"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

const variablePrefix = "PHISHGUARD_"

func variableFor(key string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// bindEnvironment binds every setting by name, since viper's AutomaticEnv misses
// keys that have no default. Other tools set PHISHGUARD_ variables too
// (Kubernetes does for a service of that name), so only near misses are refused.
func (l *loader) bindEnvironment() {
	const maxTypos = 2
	var known []string
	for _, setting := range settings {
		known = append(known, variableFor(setting.key))
		l.layers.MustBindEnv(setting.key, variableFor(setting.key))
	}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(name, variablePrefix) {
			continue
		}
		if meant, found := closest(name, known, maxTypos); found && meant != name {
			l.add(place{source: "$" + name}, "", "unknown variable; did you mean %s?", meant)
		}
	}
}

// decodeVariable reads a single value as it stands, and a list either as YAML
// in brackets or as values between commas.
func (l *loader) decodeVariable(text string, setting field, target reflect.Value) {
	from := &source{name: "$" + variableFor(setting.key), dir: ".", isVariable: true}
	text = strings.TrimSpace(text)
	node := textNode(text)
	switch {
	case setting.typ.Kind() != reflect.Slice:
	case strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]"):
		if node = l.parseYAML(from, text); node == nil {
			return
		}
	case strings.Contains(text, ","):
		node = &yaml.Node{Kind: yaml.SequenceNode}
		for item := range strings.SplitSeq(text, ",") {
			node.Content = append(node.Content, textNode(item))
		}
	}
	l.decodeSetting([]value{from.value(node)}, setting, target)
}

func textNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

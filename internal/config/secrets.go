package config

import (
	"errors"
	"io/fs"
	"regexp"
	"strings"
)

const maxSecretSize = 16 << 10

var secretReference = regexp.MustCompile(`\$\{file:\s*([^}]+?)\s*\}`)

// insertSecrets replaces each ${file:PATH} in a value with that file's one line.
func (l *loader) insertSecrets(text, key string, from *source) (filled string, ok bool) {
	if strings.Contains(secretReference.ReplaceAllString(text, ""), "${") {
		l.refuse(key, "has a ${...} that names no file; write ${file:PATH}, or set a %s variable", variablePrefix)
	}
	filled = secretReference.ReplaceAllStringFunc(text, func(reference string) string {
		if !l.usable(key) {
			return ""
		}
		return l.readSecret(from.resolve(secretReference.FindStringSubmatch(reference)[1]), key)
	})
	return filled, l.usable(key)
}

func (l *loader) readSecret(path, key string) string {
	content, err := readText(path, maxSecretSize)
	secret := strings.TrimSpace(string(content))
	l.spent += len(secret)
	switch {
	case errors.Is(err, fs.ErrNotExist) && l.secretsMayLack:
		l.note(key, "the secret file %q is not on this machine, so this value was not checked", path)
		l.unusable[key] = true
	case err != nil:
		l.refuse(key, "cannot read the secret file %q: %v; correct the path or the file's permissions", path, err)
	case secret == "" || strings.ContainsAny(secret, "\r\n"):
		l.refuse(key, "the secret file %q is empty or has several lines; put the secret alone on one line", path)
	case l.spent > maxExpandedSize:
		l.refuse(key, "%v", errTooLarge)
	default:
		l.secrets[key] = append(l.secrets[key], secret)
	}
	return secret
}

package admin

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"phishguard/internal/config"
	"phishguard/internal/statefile"
)

// role is what a caller may do. A greater one may do more.
type role uint8

const (
	anyone role = iota
	reader
	administrator
)

func (r role) String() string { return [...]string{"none", "read-only", "admin"}[r] }

// The files in the state folder that hold the tokens.
const (
	adminTokenFile  = "admin.token"
	readerTokenFile = "read-only.token"
)

// minTokenLength holds a token that an admin wrote to what cannot be guessed,
// as calls with a token are not throttled.
const minTokenLength = 16

// digest is a secret's hash, which compares in constant time at any length.
type digest [sha256.Size]byte

func digestOf(secret string) digest { return sha256.Sum256([]byte(secret)) }

func (d digest) is(secret string) bool {
	other := digestOf(secret)
	return subtle.ConstantTimeCompare(d[:], other[:]) == 1
}

// credentials are the secrets that give a role. One that is zero matches nothing.
type credentials struct{ admin, reader, password digest }

// loadCredentials makes the tokens that are missing. With an error, the rest still work.
func loadCredentials(cfg *config.Config) (credentials, error) {
	admin, adminErr := ensureToken(filepath.Join(cfg.StateDir, adminTokenFile))
	reader, readerErr := ensureToken(filepath.Join(cfg.StateDir, readerTokenFile))
	c := credentials{admin: admin, reader: reader}
	if cfg.Admin.Password != "" {
		c.password = digestOf(cfg.Admin.Password)
	}
	if adminErr != nil {
		return c, adminErr
	}
	return c, readerErr
}

func ensureToken(path string) (digest, error) {
	token, err := readToken(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && token == "" {
		token = rand.Text()
		err = statefile.Replace(path, []byte(token+"\n"))
	}
	switch {
	case err != nil:
		return digest{}, fmt.Errorf("%w; let the daemon read and write state_dir, and reload", err)
	case len(token) < minTokenLength || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return digest{}, fmt.Errorf("%s must be one line of %d or more ASCII characters; delete it and reload for a new one", path, minTokenLength)
	}
	_ = os.Chmod(path, 0o600) // a read-only mount keeps the mode that its owner chose
	return digestOf(token), nil
}

func readToken(path string) (string, error) {
	content, err := os.ReadFile(path)
	return strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff")), err
}

func (c credentials) roleOfToken(token string) role {
	switch {
	case c.admin.is(token):
		return administrator
	case c.reader.is(token):
		return reader
	}
	return anyone
}

// roleOfLogin also takes the password, which only the throttled login may try.
func (c credentials) roleOfLogin(secret string) role {
	if c.password.is(secret) {
		return administrator
	}
	return c.roleOfToken(strings.TrimSpace(secret))
}

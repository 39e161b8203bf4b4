package ca

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

var today = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func open(t *testing.T, dir string) *Authority {
	t.Helper()
	authority, err := Open(dir, today)
	if err != nil {
		t.Fatal(err)
	}
	return authority
}

func TestItIsMadeOnceAndItsKeyIsPrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	first, keyPath := open(t, dir), filepath.Join(dir, KeyFile)
	wantPrivate := func() {
		if info, err := os.Stat(keyPath); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("the key is %v (%v)", info, err)
		}
	}
	wantPrivate()
	if err := os.Chmod(keyPath, 0o644); err != nil {
		t.Fatal(err)
	}
	if !open(t, dir).Certificate.Equal(first.Certificate) || open(t, t.TempDir()).Certificate.Equal(first.Certificate) {
		t.Error("want the same CA from the same folder, and another from another")
	}
	wantPrivate()
}

func TestNoneIsMadeUnderAnImplausibleClock(t *testing.T) {
	for _, year := range []int{1970, 2016, 2106} {
		dir := t.TempDir()
		_, err := Open(dir, time.Date(year, 6, 1, 0, 0, 0, 0, time.UTC))
		if made, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), "set the clock") || len(made) > 0 {
			t.Errorf("in %d: %v, and made %v", year, err, made)
		}
	}
}

func TestOneThatCannotBeUsedIsNeverReplaced(t *testing.T) {
	other := t.TempDir()
	open(t, other)
	for name, test := range map[string]struct {
		file   string
		damage func(path string) error
		now    time.Time
		remedy string
	}{
		"no key":         {KeyFile, os.Remove, today, "backup"},
		"no certificate": {CertificateFile, os.Remove, today, "backup"},
		"an empty key":   {KeyFile, func(path string) error { return os.Truncate(path, 0) }, today, "backup"},
		"half a file":    {CertificateFile, func(path string) error { return os.Truncate(path, 200) }, today, "backup"},
		"another's key":  {KeyFile, func(path string) error { return os.Rename(filepath.Join(other, KeyFile), path) }, today, "backup"},
		"expired":        {KeyFile, func(string) error { return nil }, today.AddDate(11, 0, 0), "delete"},
		"a reset clock":  {KeyFile, func(string) error { return nil }, today.AddDate(-11, 0, 0), "set the clock"},
	} {
		dir := t.TempDir()
		open(t, dir)
		if err := test.damage(filepath.Join(dir, test.file)); err != nil {
			t.Fatal(err)
		}
		contents := func() []byte {
			key, _ := os.ReadFile(filepath.Join(dir, KeyFile))
			certificate, _ := os.ReadFile(filepath.Join(dir, CertificateFile))
			return append(key, certificate...)
		}
		before := contents()
		if _, err := Open(dir, test.now); err == nil || !strings.Contains(err.Error(), test.remedy) || !bytes.Equal(contents(), before) {
			t.Errorf("%s: got %v, or the files changed", name, err)
		}
	}
}

func TestLeavesAreValidAndKeptForADay(t *testing.T) {
	authority, roots := open(t, t.TempDir()), x509.NewCertPool()
	roots.AddCert(authority.Certificate)
	for _, text := range []string{"shop.example", strings.Repeat("long.", 40) + "example", "203.0.113.1", "[2001:db8::1]"} {
		host, _ := weburl.ParseHost(text)
		first, _ := authority.Leaf(host, today)
		if again, _ := authority.Leaf(host, today.Add(time.Hour)); again != first {
			t.Errorf("%s was signed twice", text)
		}
		for _, now := range []time.Time{today, today.AddDate(1, 0, 0), today} {
			signed, err := authority.Leaf(host, now)
			if err != nil {
				t.Fatal(err)
			}
			leaf, _ := x509.ParseCertificate(signed.Certificate[0])
			_, err = leaf.Verify(x509.VerifyOptions{DNSName: text, Roots: roots, CurrentTime: now})
			if _, isECDSA := leaf.PublicKey.(*ecdsa.PublicKey); err != nil || !isECDSA || leaf.IsCA {
				t.Errorf("%s at %v: %v, with a key of type %T", text, now, err, leaf.PublicKey)
			}
		}
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	authority := open(t, t.TempDir())
	for i := range maxLeaves + 10 {
		if _, err := authority.Leaf(weburl.Host{Name: domain.Name(fmt.Sprintf("h%d.example", i))}, today); err != nil {
			t.Fatal(err)
		}
	}
	if len(authority.leaves) != maxLeaves {
		t.Errorf("it holds %d leaves", len(authority.leaves))
	}
}

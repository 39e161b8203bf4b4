// Package ca owns the gateway's certificate authority: making it on the box,
// keeping its key private, and signing the certificates that stand in for sites.
package ca

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// The files in the state directory.
const (
	CertificateFile = "ca.crt"
	KeyFile         = "ca.key"
)

const (
	lifetime = 10 * 365 * 24 * time.Hour
	// backdating covers devices whose clocks are behind.
	backdating = 48 * time.Hour
	// A clock outside these years was never set: routers boot in 1970, or at
	// their firmware's date.
	firstPlausibleYear, lastPlausibleYear = 2026, 2069
)

// Open returns the authority kept in dir, and makes one if there is none. It
// never replaces one, since every device would have to be given the new one.
func Open(dir string, now time.Time) (*Authority, error) {
	certificatePath, keyPath := filepath.Join(dir, CertificateFile), filepath.Join(dir, KeyFile)
	if isMissing(certificatePath) && isMissing(keyPath) {
		if now.Year() < firstPlausibleYear || now.Year() > lastPlausibleYear {
			return nil, fmt.Errorf("the clock says %s, so no CA is made yet: set the clock", now.Format(time.DateOnly))
		}
		if err := create(dir, now); err != nil {
			return nil, fmt.Errorf("making the CA: %w; check that state_dir is writable and has room", err)
		}
	}
	pair, err := load(certificatePath, keyPath)
	if err != nil {
		return nil, fmt.Errorf("the CA cannot be used: %w; restore %s and %s from a backup, "+
			"or delete both and install the new certificate on every device", err, certificatePath, keyPath)
	}
	authority, err := newAuthority(pair)
	if err == nil {
		err = authority.Check(now)
	}
	if err != nil {
		return nil, err
	}
	return authority, nil
}

// Check says why the authority cannot sign at now, or returns nil.
func (a *Authority) Check(now time.Time) error {
	if from, until := a.Certificate.NotBefore, a.Certificate.NotAfter; now.Before(from) || now.After(until) {
		return fmt.Errorf("the CA is valid from %s to %s, and the clock says %s: set the clock, "+
			"or delete %s and %s and install the new certificate on every device",
			from.Format(time.DateOnly), until.Format(time.DateOnly), now.Format(time.DateOnly), CertificateFile, KeyFile)
	}
	return nil
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func load(certificatePath, keyPath string) (tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(certificatePath, keyPath)
	if err != nil {
		return pair, err
	}
	if !pair.Leaf.IsCA {
		return pair, errors.New("its certificate may not sign others")
	}
	// A key that was restored by hand often comes back readable by all.
	if info, err := os.Stat(keyPath); err == nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
		return pair, os.Chmod(keyPath, 0o600)
	}
	return pair, nil
}

func create(dir string, now time.Time) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		// The suffix tells two gateways' certificates apart in a device's settings.
		Subject:   pkix.Name{Organization: []string{"phishguard"}, CommonName: "phishguard gateway " + rand.Text()[:6]},
		NotBefore: now.Add(-backdating), NotAfter: now.Add(lifetime),
		KeyUsage:    x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:        true, BasicConstraintsValid: true, MaxPathLenZero: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	keyPath := filepath.Join(dir, KeyFile)
	if err := writeNew(keyPath, 0o600, &pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}); err != nil {
		return err
	}
	if err := writeNew(filepath.Join(dir, CertificateFile), 0o644, &pem.Block{Type: "CERTIFICATE", Bytes: certificate}); err != nil {
		return errors.Join(err, os.Remove(keyPath))
	}
	return nil
}

// writeNew writes a file that must not exist, and leaves nothing if it fails.
func writeNew(path string, mode fs.FileMode, block *pem.Block) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err := errors.Join(pem.Encode(file, block), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

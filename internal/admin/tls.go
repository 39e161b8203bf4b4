package admin

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/statefile"
)

// The files in the state folder that hold the self-signed certificate.
const (
	certificateFile = "admin.crt"
	keyFile         = "admin.key"
)

const (
	// certificateLifetime is the longest that Apple's devices accept.
	certificateLifetime = 820 * 24 * time.Hour
	certificateRenewal  = 30 * 24 * time.Hour
)

// selectiveTLS decides for each connection, as a listener on all addresses
// takes both loopback and the LAN.
type selectiveTLS struct {
	net.Listener
	server *Server
}

func (l selectiveTLS) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	current := l.server.settings.Load()
	if !current.config.Admin.TLS.Applies(plain(conn.LocalAddr().(*net.TCPAddr).AddrPort())) {
		return conn, nil
	}
	return tls.Server(conn, current.tls), nil
}

func needsTLS(settings config.Admin) bool {
	return slices.ContainsFunc(settings.Listen, func(address netip.AddrPort) bool { return settings.TLS.Applies(address.Addr()) })
}

func certificatePath(cfg *config.Config) string {
	if cfg.Admin.Certificate != "" {
		return cfg.Admin.Certificate
	}
	return filepath.Join(cfg.StateDir, certificateFile)
}

// selfSigned returns the saved certificate, or a new one if that has run out or
// lacks a configured host. With an error, it is usable but was not saved.
func (s *Server) selfSigned(cfg *config.Config) (tls.Certificate, error) {
	hosts := []string{"localhost"}
	for _, address := range cfg.Admin.Listen {
		if !address.Addr().IsUnspecified() {
			hosts = append(hosts, plain(address).String())
		}
	}
	for _, host := range cfg.Admin.Hosts {
		if host.Name != "" || host.Prefix.IsSingleIP() {
			hosts = append(hosts, host.String())
		}
	}
	keyPath := filepath.Join(cfg.StateDir, keyFile)
	saved, err := tls.LoadX509KeyPair(certificatePath(cfg), keyPath)
	if err == nil && time.Until(saved.Leaf.NotAfter) > certificateRenewal &&
		!slices.ContainsFunc(hosts, func(host string) bool { return saved.Leaf.VerifyHostname(host) != nil }) {
		return saved, nil
	}
	for _, addr := range s.options.LAN.Addresses() {
		hosts = append(hosts, addr.WithZone("").String())
	}
	certificatePEM, keyPEM, err := makeCertificate(append(hosts, "127.0.0.1", "::1"))
	if err != nil {
		return tls.Certificate{}, err
	}
	made, err := tls.X509KeyPair(certificatePEM, keyPEM)
	if err != nil {
		return tls.Certificate{}, err
	}
	s.options.Log.Info("made a self-signed certificate for the dashboard", "sha256", fmt.Sprintf("%X", sha256.Sum256(made.Certificate[0])))
	return made, errors.Join(statefile.Replace(keyPath, keyPEM), statefile.Replace(certificatePath(cfg), certificatePEM))
}

func makeCertificate(hosts []string) (certificatePEM, keyPEM []byte, err error) {
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "phishguard dashboard"},
		NotBefore: time.Now().Add(-24 * time.Hour), NotAfter: time.Now().Add(certificateLifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	certificateDER, certificateErr := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateDER}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), errors.Join(certificateErr, keyErr)
}

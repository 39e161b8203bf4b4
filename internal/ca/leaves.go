package ca

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"sync"
	"time"

	"phishguard/internal/weburl"
)

const (
	leafLifetime = 30 * 24 * time.Hour
	// leafReuse leaves most of a leaf's life for devices whose clocks are ahead.
	leafReuse = 24 * time.Hour
	// maxLeaves take about 1 MiB.
	maxLeaves = 1024
	// maxCommonName is X.509's limit. Clients go by the alternative name.
	maxCommonName = 64
)

// Authority signs certificates for hosts. It is safe for concurrent use.
type Authority struct {
	Certificate *x509.Certificate
	key         any
	// leafKey is every leaf's key. It lives in memory only.
	leafKey *ecdsa.PrivateKey

	mutex  sync.Mutex // guards leaves
	leaves map[weburl.Host]*leaf
}

type leaf struct {
	tls.Certificate
	signed time.Time
}

func newAuthority(pair tls.Certificate) (*Authority, error) {
	leafKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("making a key: %w", err)
	}
	return &Authority{Certificate: pair.Leaf, key: pair.PrivateKey, leafKey: leafKey, leaves: map[weburl.Host]*leaf{}}, nil
}

// Leaf returns a certificate for host that is valid at now.
func (a *Authority) Leaf(host weburl.Host, now time.Time) (*tls.Certificate, error) {
	now = now.Round(0) // go by the wall clock, which may be set while we run
	a.mutex.Lock()
	cached := a.leaves[host]
	a.mutex.Unlock()
	if cached != nil && now.Sub(cached.signed).Abs() < leafReuse {
		return &cached.Certificate, nil
	}
	host.Name = host.Name.Clone()
	signed, err := a.sign(host, now)
	if err != nil {
		return nil, fmt.Errorf("signing a certificate for %s: %w", host, err)
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for other := range a.leaves { // any one makes room, since signing again is cheap
		if len(a.leaves) < maxLeaves {
			break
		}
		delete(a.leaves, other)
	}
	a.leaves[host] = signed
	return &signed.Certificate, nil
}

func (a *Authority) sign(host weburl.Host, now time.Time) (*leaf, error) {
	name := host.String()
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: name[max(len(name)-maxCommonName, 0):]},
		NotBefore: now.Add(-backdating), NotAfter: now.Add(leafLifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	if host.Addr.IsValid() {
		template.IPAddresses = []net.IP{host.Addr.AsSlice()}
	} else {
		template.DNSNames = []string{name}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.Certificate, a.leafKey.Public(), a.key)
	// The chain includes the CA, which lets an admin use one that another CA signed.
	return &leaf{tls.Certificate{Certificate: [][]byte{der, a.Certificate.Raw}, PrivateKey: a.leafKey}, now}, err
}

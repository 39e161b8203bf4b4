package pages

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"

	"phishguard/policy"
)

var noCertificate = Failure{Title: "This gateway has no certificate", Advice: "It does not look inside HTTPS, so there is nothing to install."}

func (s *Site) certificate() *x509.Certificate {
	if s.options.Certificate == nil {
		return nil
	}
	return s.options.Certificate()
}

func (s *Site) serveCertificateSteps(w http.ResponseWriter, r *http.Request, _ policy.Client) {
	certificate := s.certificate()
	if certificate == nil {
		s.Fail(w, r, http.StatusNotFound, noCertificate)
		return
	}
	render(w, http.StatusOK, "certificate", struct{ Name, Fingerprint string }{
		certificate.Subject.CommonName, fmt.Sprintf("% X", sha256.Sum256(certificate.Raw)),
	})
}

func (s *Site) serveCertificate(w http.ResponseWriter, r *http.Request, _ policy.Client) {
	certificate := s.certificate()
	if certificate == nil {
		s.Fail(w, r, http.StatusNotFound, noCertificate)
		return
	}
	// iOS offers to install a certificate only if it comes inline with this type.
	w.Header().Set("Content-Type", "application/x-x509-ca-cert")
	_ = pem.Encode(w, &pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}) // fails only if the client has gone
}

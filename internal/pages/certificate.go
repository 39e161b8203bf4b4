package pages

import (
	"crypto/sha256"
	"crypto/x509"
	_ "embed"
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
	render(w, http.StatusOK, certificatePage(certificate))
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

//go:embed assets/certificate-steps.html
var certificateSteps string

func certificatePage(certificate *x509.Certificate) page {
	return page{title: "Install the certificate", tone: plainTone, body: fill(`<h1>Install the gateway's certificate</h1>
<p class="lead">With it, this gateway can check pages inside HTTPS and show you a warning in place of a connection error.
It can then also read that traffic, so install it only on a network whose owner you trust.</p>
<p><a class="button" href="/ca.crt">Download the certificate</a></p>
<p>Ask whoever runs this network to confirm its SHA-256 fingerprint:</p>
<p class="address"><strong>%s</strong><small>%s</small></p>
%s<footer><a href="/">Back to what was stopped</a></footer>`,
		certificate.Subject.CommonName, fmt.Sprintf("% X", sha256.Sum256(certificate.Raw)), markup(certificateSteps))}
}

package upstream

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"time"

	"phishguard/internal/domain"
)

// A router without a battery boots in the past. Then no certificate is valid
// yet, so its time server's name does not resolve, so it stays in the past.

var timeServerName = regexp.MustCompile(`(^|\.)(s?ntp|nts|(ptb)?time|clock|tick|tock)[0-9]*(-[a-z0-9-]+)?\.[^.]+\.|(^|\.)ntp\.[^.]+$`)

func isTimeServer(name domain.Name) bool { return timeServerName.MatchString(string(name)) }

// isClockBehind reports whether err is about a certificate that is not valid yet.
func isClockBehind(err error) bool {
	invalid, ok := errors.AsType[x509.CertificateInvalidError](err)
	return ok && invalid.Reason == x509.Expired && time.Now().Before(invalid.Cert.NotBefore)
}

func explainClock(err error) error {
	if isClockBehind(err) {
		return fmt.Errorf("%w; set this machine's clock", err)
	}
	return err
}

// toleratingSlowClock checks a certificate in full, but as of the day it was
// issued if that is still to come. One that has expired is refused as ever.
func toleratingSlowClock(strict *tls.Config) *tls.Config {
	return &tls.Config{
		ServerName:         strict.ServerName,
		InsecureSkipVerify: true, // VerifyConnection takes its place
		VerifyConnection: func(state tls.ConnectionState) error {
			options := x509.VerifyOptions{
				DNSName: strict.ServerName, Roots: strict.RootCAs, Intermediates: x509.NewCertPool(), CurrentTime: time.Now(),
			}
			for _, certificate := range state.PeerCertificates {
				options.Intermediates.AddCert(certificate)
				if certificate.NotBefore.After(options.CurrentTime) {
					options.CurrentTime = certificate.NotBefore
				}
			}
			_, err := state.PeerCertificates[0].Verify(options)
			return err
		},
	}
}

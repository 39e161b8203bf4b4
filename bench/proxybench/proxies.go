package proxybench

import (
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"phishguard/bench/harness"
	"phishguard/internal/ca"
)

const certificateHelper = "/usr/lib/squid/security_file_certgen"

// proxy is a running server under test.
type proxy struct {
	*harness.Process
	name, address string
	// roots holds its CA, if it inspects.
	roots *x509.CertPool
	// lifetime is the deadline of the connections that are made to it.
	lifetime time.Duration
}

// starter starts a proxy. It returns nil if that one is not installed.
type starter func(rig *harness.Rig, w *world, inspect bool) (*proxy, error)

// start runs the program, and waits until it forwards one name and refuses a listed one.
func (p *proxy) start(rig *harness.Rig, w *world, caDir string, program string, arguments ...string) (_ *proxy, err error) {
	p.lifetime = stuckAfter
	fetch := func(site string) error {
		s, err := p.dial()
		if err != nil {
			return err
		}
		defer s.Close()
		return s.get("http://"+site, site)
	}
	ready := func() bool { return fetch(sites[0]) == nil && errors.Is(fetch(w.listed[0]), errNotOK) }
	if p.Process, err = rig.Start(harness.ServerCore, ready, program, arguments...); err != nil {
		return nil, err
	}
	if certificate, err := os.ReadFile(filepath.Join(caDir, ca.CertificateFile)); err == nil {
		p.roots = x509.NewCertPool()
		p.roots.AppendCertsFromPEM(certificate)
	}
	return p, nil
}

func startPhishguard(rig *harness.Rig, w *world, inspect bool) (*proxy, error) {
	p, state := &proxy{name: "phishguard", address: "127.0.0.1:3128"}, filepath.Join(rig.Dir, "proxy-state")
	list, listErr := rig.Write("proxy-list.txt", strings.Join(w.listed, "\n"))
	config, err := rig.Write("proxy.yaml", fmt.Sprintf(`
state_dir: %s
dns: {listen: [], upstreams: ["%s:53"]}
pages: {listen: []}
admin: {listen: []}
proxy: {listen: ["%s"], connect_ports: [443, %s, %s], allow_destinations: [%s]}
lists: [{name: listed, source: %s, category: phishing}]
policies: [{name: default, inspect_https: %v}]
`, state, resolverAddr, p.address, greetPort, floodPort, originAddr, list, inspect))
	if err := errors.Join(listErr, err); err != nil {
		return nil, err
	}
	return p.start(rig, w, state, "env", "SSL_CERT_FILE="+w.publicCA, rig.Phishguard, "serve", "--config", config)
}

func startSquid(rig *harness.Rig, w *world, inspect bool) (*proxy, error) {
	if !harness.Installed("squid") || inspect && !harness.Installed(certificateHelper) {
		return nil, nil
	}
	p, state := &proxy{name: "Squid", address: "127.0.0.1:3129"}, filepath.Join(rig.Dir, "squid-state")
	bumping := ""
	if inspect {
		if _, err := ca.Open(state, time.Now()); err != nil {
			return nil, err
		}
		// Squid reads the key, which lives only for this run, as another user.
		if err := errors.Join(os.Chmod(state, 0o755), os.Chmod(filepath.Join(state, ca.KeyFile), 0o644)); err != nil {
			return nil, err
		}
		bumping = fmt.Sprintf(`ssl-bump generate-host-certificates=on tls-cert=%[1]s/%[2]s tls-key=%[1]s/%[3]s
sslcrtd_program %[4]s
tls_outgoing_options cafile=%[5]s
acl hello at_step SslBump1
ssl_bump peek hello
ssl_bump bump all`, state, ca.CertificateFile, ca.KeyFile, certificateHelper, w.publicCA)
	}
	list, listErr := rig.Write("squid-list.txt", "."+strings.Join(w.listed, "\n."))
	config, err := rig.Write("squid.conf", fmt.Sprintf(`
http_port %s %s
acl listed dstdomain -n "%s"
http_access deny listed
http_access allow all
dns_nameservers %s
cache deny all
cache_mem 0
access_log none
cache_log /dev/null
pid_filename none
pinger_enable off
max_filedescriptors 16384
visible_hostname squid
`, p.address, bumping, list, resolverAddr))
	if err := errors.Join(listErr, err); err != nil {
		return nil, err
	}
	return p.start(rig, w, state, "squid", "-N", "-d", "1", "-n", "bench", "-f", config)
}

package dnsfilter

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/quic-go/quic-go"

	"phishguard/dnsfilter/wire"
	"phishguard/internal/testkit"
)

const (
	serverName = "dns.example"
	clientID   = "k3yq8w1zr7t5m2xa"
	year       = 365 * 24 * time.Hour
)

// identity is a self-signed certificate for serverName, the names below it and 127.0.0.1.
type identity struct {
	certificate tls.Certificate
	roots       *x509.CertPool
	keys        []string // of the dns section
}

// newIdentity returns one that is good for a year, from so long after now.
func newIdentity(t *testing.T, validIn time.Duration) identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		DNSNames: []string{serverName, "*." + serverName}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(validIn), NotAfter: time.Now().Add(validIn + year),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	write := func(kind string, data []byte) string {
		return testkit.WriteFile(t, t.TempDir(), "dns.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data})))
	}
	certificateFile, keyFile := write("CERTIFICATE", signed), write("PRIVATE KEY", private)
	made := identity{roots: x509.NewCertPool(), keys: []string{"certificate: " + certificateFile, "key: " + keyFile, "server_name: " + serverName}}
	made.certificate, err = tls.LoadX509KeyPair(certificateFile, keyFile)
	must(t, err)
	made.roots.AddCert(made.certificate.Leaf)
	return made
}

// encryptedRig also serves TLS, HTTPS and QUIC. Its client id has the strict policy.
type encryptedRig struct {
	*rig
	identity
	tlsAddress, httpsAddress, quicAddress string
}

func startEncryptedRig(t *testing.T) *encryptedRig {
	t.Helper()
	r := &encryptedRig{newRig(t, shop, "other.example 60 A 203.0.113.7"), newIdentity(t, -time.Hour), testkit.FreeAddress(t), testkit.FreeAddress(t), testkit.FreeAddress(t)}
	r.reload()
	return r
}

func (r *encryptedRig) reload() {
	r.configure(strictPolicy+`networks: [{clients: ["id:`+strings.ToUpper(clientID)+`"], policy: strict}]`, append(r.keys,
		fmt.Sprintf("tls_listen: [%q]\n  https_listen: [%q]\n  quic_listen: [%q]", r.tlsAddress, r.httpsAddress, r.quicAddress))...)
}

func (r *encryptedRig) clientConfig(name string, protocols ...string) *tls.Config {
	return &tls.Config{ServerName: name, RootCAs: r.roots, NextProtos: protocols}
}

func (r *encryptedRig) overTLS(from, name string, message *dns.Msg) *dns.Msg {
	return roundTrip(r.t, &dns.Conn{Conn: tls.Client(dial(r.t, "tcp", from, r.tlsAddress).Conn, r.clientConfig(name, "dot"))}, message)
}

func (r *encryptedRig) overQUIC(from, name string, message *dns.Msg) *dns.Msg {
	socket, err := net.ListenPacket("udp", from+":0")
	must(r.t, err)
	defer socket.Close()
	server, err := net.ResolveUDPAddr("udp", r.quicAddress)
	must(r.t, err)
	conn, err := quic.Dial(r.t.Context(), socket, server, r.clientConfig(name, "doq"), nil)
	must(r.t, err)
	defer func() { _ = conn.CloseWithError(0, "") }()
	stream, err := conn.OpenStreamSync(r.t.Context())
	must(r.t, err)
	message.Id = 0
	_, err = stream.Write(wire.Frame(pack(r.t, message)))
	must(r.t, err)
	must(r.t, stream.Close())
	framed, err := io.ReadAll(stream)
	must(r.t, err)
	equal(r.t, "the length", int(framed[0])<<8|int(framed[1]), len(framed)-2)
	return unpack(r.t, framed[2:])
}

func (r *encryptedRig) overHTTPS(from, name string, message *dns.Msg) *dns.Msg {
	_, body := r.request(from, name, http.MethodPost, "/dns-query", wire.MediaType, pack(r.t, message))
	return unpack(r.t, body)
}

func (r *encryptedRig) request(from, name, method, path, contentType string, body []byte) (status string, reply []byte) {
	conn := dial(r.t, "tcp", from, r.httpsAddress).Conn
	client := &http.Transport{TLSClientConfig: r.clientConfig(name), ForceAttemptHTTP2: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
	request, err := http.NewRequestWithContext(r.t.Context(), method, "https://"+name+path, bytes.NewReader(body))
	must(r.t, err)
	request.Header.Set("Content-Type", contentType)
	response, err := client.RoundTrip(request)
	must(r.t, err)
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	must(r.t, err)
	return fmt.Sprintln(response.StatusCode, response.Proto, response.Header.Get("Content-Type"), response.Header.Get("Cache-Control")), reply
}

func pack(t *testing.T, message *dns.Msg) []byte {
	t.Helper()
	packed, err := message.Pack()
	must(t, err)
	return packed
}

func unpack(t *testing.T, packed []byte) *dns.Msg {
	t.Helper()
	message := new(dns.Msg)
	must(t, message.Unpack(packed))
	return message
}

var encryptedClients = map[string]func(r *encryptedRig, from, name string, message *dns.Msg) *dns.Msg{
	"TLS": (*encryptedRig).overTLS, "HTTPS": (*encryptedRig).overHTTPS, "QUIC": (*encryptedRig).overQUIC,
}

func TestAClientIDInTheServerNamePicksThePolicy(t *testing.T) {
	t.Parallel()
	for protocol, ask := range encryptedClients {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			r := startEncryptedRig(t)
			for _, c := range []struct{ from, name, query, want string }{
				{neighbour, serverName, "shop.example", shopAnswer},
				{neighbour, serverName, "bad.example", "NXDOMAIN"},
				{neighbour, clientID + "." + serverName, "shop.example", "NXDOMAIN"},
				{neighbour, "unknown." + serverName, "shop.example", shopAnswer},
				{stranger, serverName, "shop.example", "REFUSED"},
				{stranger, "unknown." + serverName, "shop.example", "REFUSED"},
				{stranger, strings.ToUpper(clientID) + "." + serverName, "other.example", shopAnswer},
			} {
				dial(t, "udp", c.from, r.address) // skips where there is no such address
				equal(t, fmt.Sprint(c), summary(ask(r, c.from, c.name, query(c.query))), c.want)
			}
			r.identity = newIdentity(t, -time.Hour)
			r.reload()
			equal(t, "with a renewed certificate", summary(ask(r, neighbour, serverName, query("shop.example"))), shopAnswer)
		})
	}
}

func TestDoHRequests(t *testing.T) {
	t.Parallel()
	r := startEncryptedRig(t)
	packet := pack(t, query("shop.example", &dns.EDNS0_PADDING{}))
	parameter := "?dns=" + base64.RawURLEncoding.EncodeToString(packet)
	for _, c := range []struct {
		method, path, contentType string
		body                      []byte
		want                      string
	}{
		{"GET", "/dns-query" + parameter, "", nil, shopAnswer},
		{"GET", "/dns-query/" + strings.ToUpper(clientID) + parameter, "", nil, "NXDOMAIN"},
		{"POST", "/dns-query/" + clientID, wire.MediaType, packet, "NXDOMAIN"},
		{"POST", "/dns-query/unknown", wire.MediaType, packet, shopAnswer},
		{"GET", "/dns-query", "", nil, "400"},
		{"GET", "/dns-query?dns=*", "", nil, "400"},
		{"GET", "/dns-query2" + parameter, "", nil, "404"},
		{"PUT", "/dns-query", wire.MediaType, packet, "405"},
		{"POST", "/dns-query", wire.MediaType, make([]byte, 5000), "413"},
		{"POST", "/dns-query", "text/plain", packet, "415"},
	} {
		status, body := r.request("127.0.0.1", serverName, c.method, c.path, c.contentType, c.body)
		got := status[:3]
		if got == "200" {
			got = summary(unpack(t, body))
			equal(t, "the head", status, "200 HTTP/2.0 application/dns-message no-store\n")
			equal(t, "the padded size", len(body), 468)
		}
		equal(t, c.method+" "+c.path, got, c.want)
	}
}

func TestShutdownLetsTheQueriesInFlightFinish(t *testing.T) {
	t.Parallel()
	clients := map[string]func(*encryptedRig, string, string, *dns.Msg) *dns.Msg{
		"UDP": func(r *encryptedRig, _, _ string, message *dns.Msg) *dns.Msg {
			return roundTrip(r.t, r.dial("udp"), message)
		},
	}
	maps.Copy(clients, encryptedClients)
	for protocol, ask := range clients {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			r := startEncryptedRig(t)
			asked, stopped := context.WithCancel(t.Context())
			defer stopped()
			ended := make(chan error, 1)
			r.upstream.Tamper(func(_, reply *dns.Msg) *dns.Msg {
				stopped()
				r.waiting.drain()
				return reply
			})
			go func() { <-asked.Done(); ended <- r.Shutdown(t.Context()) }()
			equal(t, "the answer", summary(ask(r, "127.0.0.1", serverName, query("shop.example"))), shopAnswer)
			must(t, <-ended)
		})
	}
}

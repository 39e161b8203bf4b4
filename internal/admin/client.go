package admin

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"phishguard/internal/config"
)

// TokenVariable gives the commands a token, for a user who may not read the state folder.
const TokenVariable = "PHISHGUARDCTL_TOKEN"

// answerTimeout covers a search of a full log on a slow router.
const answerTimeout = time.Minute

// Client calls the API of the daemon that runs on a config.
type Client struct {
	origin, token string
	http          *http.Client
}

// NewClient finds the daemon's address, certificate and token through cfg.
func NewClient(cfg *config.Config) (*Client, error) {
	listeners := slices.DeleteFunc(slices.Clone(cfg.Admin.Listen), func(address netip.AddrPort) bool { return address.Port() == 0 })
	if len(listeners) == 0 {
		return nil, errors.New("admin.listen has no address with a fixed port, so the daemon cannot be reached; add one, and reload")
	}
	address := listeners[max(slices.IndexFunc(listeners, func(a netip.AddrPort) bool { return a.Addr().IsLoopback() }), 0)]
	if address.Addr().IsUnspecified() {
		address = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), address.Port())
	}
	transport := &http.Transport{DialContext: (&net.Dialer{Timeout: readTimeout}).DialContext, ResponseHeaderTimeout: answerTimeout}
	origin := url.URL{Scheme: "http", Host: address.String()}
	if cfg.Admin.TLS.Applies(address.Addr()) {
		origin.Scheme, transport.TLSClientConfig = "https", pinnedTo(certificatePath(cfg))
	}
	c := &Client{origin: origin.String(), token: os.Getenv(TokenVariable), http: &http.Client{Transport: transport}}
	if c.token != "" {
		return c, nil
	}
	var err error
	if c.token, err = readToken(filepath.Join(cfg.StateDir, adminTokenFile)); errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("no daemon has run with its state in %s; start it, or give --config the file that it runs on", cfg.StateDir)
	} else if err != nil {
		return nil, fmt.Errorf("%w; run this as root or as the daemon's user, or set %s", err, TokenVariable)
	}
	return c, nil
}

// pinnedTo accepts only the certificate in the daemon's own file, whatever names it has.
func pinnedTo(path string) *tls.Config {
	return &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		text, err := os.ReadFile(path)
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if bytes.Equal(block.Bytes, state.PeerCertificates[0].Raw) {
				return nil
			}
		}
		return errors.Join(fmt.Errorf("its certificate is not the one in %s", path), err)
	}}
}

// Origin returns the address of the dashboard.
func (c *Client) Origin() string { return c.origin }

// Call sends body, unless it is nil, to a path below /api/v1. The answer is
// copied to into if that is a writer, and otherwise decoded into it.
func (c *Client) Call(ctx context.Context, method, path string, body, into any) error {
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body) // the API's own types always encode
	}
	request, err := http.NewRequestWithContext(ctx, method, c.origin+apiPrefix+path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("cannot reach the daemon at %s: %w; start it, or give --config the file that it runs on", c.origin, errors.Unwrap(err))
	}
	defer response.Body.Close()
	writer, isWriter := into.(io.Writer)
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("the daemon at %s does not know this token; give --config the file that it runs on, or reload it", c.origin)
	case response.StatusCode >= http.StatusMultipleChoices:
		refused := &Error{response.StatusCode, c.origin + " answered " + response.Status}
		_ = json.NewDecoder(io.LimitReader(response.Body, maxBodyBytes)).Decode(refused) // another program has no such body
		return refused
	case isWriter:
		_, err = io.Copy(writer, response.Body)
	case into != nil:
		err = json.NewDecoder(response.Body).Decode(into)
	}
	return err
}

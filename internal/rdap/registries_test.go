package rdap

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
)

// distantConn is a connection to the mock that seems to lead to another address.
type distantConn struct {
	net.Conn
	ip string
}

func (c distantConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(c.ip)} }

func TestOnlyWhatTheAdminChoseIsDialledUnguarded(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/dns.json", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"services": [[["example"], ["http://registry.invalid/"]]]}`)
	})
	mux.Handle("/domain/", http.RedirectHandler("/moved", http.StatusFound))
	mux.Handle("/moved", http.RedirectHandler("http://inside.invalid/", http.StatusFound))
	mock := httptest.NewServer(mux)
	defer mock.Close()
	refused := errors.New("it is internal")
	for bootstrapIP, wantTrusted := range map[string][]string{
		"203.0.113.9": {"iana.invalid:80"},
		"10.0.0.9":    {"iana.invalid:80", "registry.invalid:80", "registry.invalid:80"},
	} {
		var trusted []string
		dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, mock.Listener.Addr().String())
			return distantConn{conn, bootstrapIP}, err
		}
		r := newRegistries(Options{
			Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
				if address == "inside.invalid:80" {
					return nil, refused
				}
				return dial(ctx, network, address)
			},
			DialTrusted: func(ctx context.Context, network, address string) (net.Conn, error) {
				trusted = append(trusted, address)
				return dial(ctx, network, address)
			},
		})
		if _, err := r.created(t.Context(), "http://iana.invalid/dns.json", "new.example"); !errors.Is(err, refused) || !slices.Equal(trusted, wantTrusted) {
			t.Errorf("with the bootstrap file at %s, it trusted %v and got %v", bootstrapIP, trusted, err)
		}
	}
}

package check

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"phishguard/internal/redirect"
)

func TestALocationThatOnlyBrowsersReadIsFollowed(t *testing.T) {
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.FormValue("to"))
		w.WriteHeader(http.StatusFound)
	}))
	defer origin.Close()
	c := &checker{Options: Options{Follow: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, origin.Listener.Addr().String())
	}}}
	for path, want := range map[string]string{
		"/?to=http://listed.example/100%25": "http://listed.example/100%",
		"/a b?to=/c d":                      "/c d",
		"/100%?to=/next":                    "/next",
	} {
		link, err := redirect.Parse("http://short.example" + path)
		if err != nil {
			t.Fatal(err)
		}
		if answer, err := c.fetch(link); err != nil || answer.reference != want {
			t.Errorf("%s leads to %q (%v), want %q", path, answer.reference, err, want)
		}
	}
}

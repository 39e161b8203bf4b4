package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"phishguard/internal/testkit"
)

func TestAdminAccess(t *testing.T) {
	o := startOffice(t, "")
	admin, reader := "Authorization: Bearer "+o.token("admin.token"), "Authorization: Bearer "+o.token("read-only.token")
	if info, err := os.Stat(filepath.Join(o.dir, "state", "admin.token")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the token's file: %v, %v", info, err)
	}
	for _, c := range []struct {
		call    string
		headers []string
		want    int
	}{
		{"GET /api/v1/status", nil, 401}, {"GET /api/v1/nothing", nil, 401}, {"POST /api/v1/status", nil, 401},
		{"GET /api/v1/status", []string{"Authorization: Bearer "}, 401}, {"GET /api/v1/status", []string{admin + "x"}, 401},
		{"GET /api/v1/status", []string{admin}, 200}, {"GET /api/v1/status", []string{reader, "Host: localhost:9"}, 200},
		{"GET /api/v1/nothing", []string{reader}, 404}, {"POST /api/v1/overrides", []string{reader}, 403},
		{"POST /api/v1/overrides", []string{admin, "Origin: http://bad.example"}, 403},
		{"GET /metrics", nil, 200}, {"GET /healthz", nil, 200}, {"GET /", nil, 200},
		{"GET /metrics", []string{"X-Forwarded-For: 192.168.1.20"}, 401}, {"GET /metrics", []string{"X-Forwarded-For: 192.168.1.20", reader}, 200},
		{"GET /metrics", []string{"Host: bad.example"}, 403}, {"GET /healthz", []string{"Host: localhost.bad.example"}, 403},
		{"GET /", []string{"Host: 203.0.113.10"}, 403}, {"GET /api/v1/status", []string{admin, "Host: bad.example"}, 403},
	} {
		method, path, _ := strings.Cut(c.call, " ")
		got := o.request(method, path, "", c.headers...)
		if got.status != c.want || !strings.Contains(got.header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s %q: %d, want %d: %s", c.call, c.headers, got.status, c.want, got.body)
		}
	}
	// The office's proxy may reach 127.0.0.1, where the admin listener is.
	d := o.device("127.0.0.1")
	for _, listener := range []string{o.proxy, o.pages} {
		for _, path := range []string{"/metrics", "/api/v1/status"} {
			if got := d.send(listener, "http://"+o.admin+path, "", admin); got.status == http.StatusOK {
				t.Errorf("%s leads to %s", listener, path)
			}
		}
	}
}

func TestLogin(t *testing.T) {
	o := startOffice(t, "")
	logIn := func(secret string) page {
		return o.request(http.MethodPost, "/api/v1/session", `{"secret":"`+secret+`"}`)
	}
	session := logIn(o.token("admin.token")).expect(t, http.StatusOK)
	expectTexts(t, session.header.Get("Set-Cookie"), "HttpOnly", "SameSite=Strict")
	cookie, _, _ := strings.Cut("Cookie: "+session.header.Get("Set-Cookie"), ";")
	csrf := "X-CSRF-Token: " + decoded[map[string]string](t, session.body)["csrf"]
	pause := func(headers ...string) page {
		return o.request(http.MethodPost, "/api/v1/overrides", `{"action":"pause"}`, headers...)
	}
	pause(cookie).expect(t, http.StatusUnauthorized)
	pause(csrf).expect(t, http.StatusUnauthorized)
	pause(cookie, csrf, "Sec-Fetch-Site: same-site").expect(t, http.StatusForbidden)
	pause(cookie, csrf).expect(t, http.StatusOK)

	old := o.token("admin.token")
	if err := os.Remove(filepath.Join(o.dir, "state", "admin.token")); err != nil || !o.Reload() {
		t.Fatal(err)
	}
	pause(cookie, csrf).expect(t, http.StatusUnauthorized)
	for _, wrong := range []string{old, "", "admin", "password", "phishguard"} {
		logIn(wrong).expect(t, http.StatusUnauthorized)
	}
	logIn(o.token("admin.token")).expect(t, http.StatusTooManyRequests)
	o.api(http.MethodGet, "/status", "").expect(t, http.StatusOK)
	if strings.Contains(o.Log(), old) {
		t.Error("a token is in the log")
	}
}

func TestAwayFromLoopbackNeedsTLSAndAToken(t *testing.T) {
	testkit.Binary(t)
	if !testkit.Isolate(t) {
		return
	}
	testkit.Run(t, "ip", "address", "add", "192.168.77.1/24", "dev", "lo")
	o := newOffice(t)
	o.admin = "192.168.77.1:8053"
	o.configure(officeLists)
	testkit.WriteFile(t, o.dir, "phishguard.yaml", strings.Replace(readFile(t, o.config), "admin: {", "admin: {password: a long enough one, hosts: [gateway.lan], ", 1))
	o.start()
	o.request(http.MethodGet, "/healthz", "").expect(t, http.StatusBadRequest)
	expectTexts(t, o.shell(0, "status"), "https://192.168.77.1:8053/")

	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(readFile(t, filepath.Join(o.dir, "state", "admin.crt"))))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted, ServerName: "gateway.lan"}, DisableKeepAlives: true}
	for _, c := range []struct {
		method, path, token string
		want                int
	}{
		{"GET", "/metrics", "", 401}, {"GET", "/healthz", "", 401}, {"GET", "/metrics", o.token("read-only.token"), 200},
		{"GET", "/metrics", "a long enough one", 401}, {"POST", "/api/v1/session", "", 200},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), c.method, "https://"+o.admin+c.path, strings.NewReader(`{"secret":"a long enough one"}`))
		request.Host = "gateway.lan:8053"
		request.Header.Set("Authorization", "Bearer "+c.token)
		response, err := transport.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != c.want {
			t.Errorf("%+v: %d", c, response.StatusCode)
		}
	}
}

func TestAStateFolderThatCannotBeWrittenStopsNoFiltering(t *testing.T) {
	o := newOffice(t)
	testkit.WriteFile(t, o.dir, "state", "a file, where a folder should be")
	o.configure(officeLists)
	o.start()
	o.device("127.0.0.1").expectAnswers(map[string]string{"bad.example": "NXDOMAIN", "news.example": siteAddress})
	expectTexts(t, o.adminPage("/healthz"), "warning: the API has no token")
	o.request(http.MethodGet, "/api/v1/status", "", "Authorization: Bearer ").expect(t, http.StatusUnauthorized)
	if status := o.Stop(); status != 0 {
		t.Errorf("exit status %d", status)
	}
}

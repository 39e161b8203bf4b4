package e2e

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"phishguard/internal/testkit"
)

func (o *office) token(file string) string {
	o.t.Helper()
	return strings.TrimSpace(readFile(o.t, filepath.Join(o.dir, "state", file)))
}

// request calls the admin listener. Headers are given as "Name: value".
func (o *office) request(method, path, body string, headers ...string) page {
	o.t.Helper()
	request, err := http.NewRequestWithContext(o.t.Context(), method, "http://"+o.admin+path, strings.NewReader(body))
	if err != nil {
		o.t.Fatal(err)
	}
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		o.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		o.t.Fatal(err)
	}
	return page{response.StatusCode, response.Header, string(text)}
}

// api calls a path below /api/v1 as the admin.
func (o *office) api(method, path, body string) page {
	o.t.Helper()
	return o.request(method, "/api/v1"+path, body, "Authorization: Bearer "+o.token("admin.token"))
}

// awaitAPI waits until the answer at path has all of texts.
func (o *office) awaitAPI(path string, texts ...string) {
	o.t.Helper()
	for _, text := range texts {
		testkit.Eventually(o.t, path+" to have "+text, func() bool {
			return strings.Contains(o.api(http.MethodGet, path, "").body, text)
		})
	}
}

func decoded[Value any](t *testing.T, text string) (value Value) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// shell runs a command on the office's config, expects its exit status, and returns all that it printed.
func (o *office) shell(status int, arguments ...string) string {
	o.t.Helper()
	command := exec.Command(testkit.Binary(o.t), append([]string{"--config", o.config}, arguments...)...)
	output, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || command.ProcessState.ExitCode() != status {
		o.t.Fatalf("%q: %v, want status %d:\n%s", arguments, err, status, output)
	}
	return string(output)
}

// report sends a false-alarm report about a stopped address, as a person would.
func (d device) report(address, comment string) page {
	d.t.Helper()
	home := "http://phishguard.internal"
	shown := d.navigate(d.pages, home+"/stopped?url="+address).expect(d.t, http.StatusOK, `action="/report"`)
	_, form, _ := strings.Cut(shown.body, `action="/report"`)
	_, token, _ := strings.Cut(form, `value="`)
	token, _, _ = strings.Cut(token, `"`)
	return d.send(d.pages, home+"/report", "token="+token+"&comment="+comment, "Origin: "+home)
}

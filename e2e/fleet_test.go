package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"phishguard/internal/testkit"
)

const storePassword = "store-pass/word"

// startStore runs a Redis server that saves nothing, and returns how to kill it.
func startStore(t *testing.T, arguments ...string) (kill func()) {
	server := exec.Command(testkit.Program(t, "redis-server"), append([]string{"--bind", "127.0.0.1", "--save", "", "--dir", t.TempDir()}, arguments...)...)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	kill = func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	}
	t.Cleanup(kill)
	return kill
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

func (d device) awaitAnswer(name, want string) {
	d.t.Helper()
	testkit.Eventually(d.t, name+" to be "+want, func() bool { return d.resolve(name) == want })
}

func TestTwoGatewaysActAsOne(t *testing.T) {
	store := testkit.FreeAddress(t)
	arguments := []string{"--port", portOf(store), "--requirepass", storePassword}
	killStore := startStore(t, arguments...)
	join := func(name string) *office {
		return startOffice(t, fmt.Sprintf("fleet: {store: %q, password: %q, name: %s}", store, storePassword, name))
	}
	east, west := join("east"), join("west")
	atEast, atWest := east.device("127.0.0.21"), west.device("127.0.0.21")
	awaitBoth := func(state string) {
		east.awaitAPI("/status", `"fleet":"`+state)
		west.awaitAPI("/status", `"fleet":"`+state)
	}
	awaitBoth("connected")

	for _, name := range []string{"one.example", "two.example", "three.example"} {
		east.shell(0, "block", name)
		atWest.awaitAnswer(name, "NXDOMAIN")
	}
	west.shell(0, "pause")
	atEast.awaitAnswer("one.example", siteAddress)
	east.shell(0, "resume")
	atWest.awaitAnswer("one.example", "NXDOMAIN")
	atEast.continuePast("rumoured.example")
	atWest.awaitAnswer("rumoured.example", siteAddress)
	west.device("127.0.0.22").expectAnswers(map[string]string{"rumoured.example": pageAddress, "bad.example": "NXDOMAIN"})
	east.awaitAPI("/fleet", `"name":"west"`, `"host":"bad.example"`)
	west.awaitAPI("/audit", "on another gateway")

	killStore()
	awaitBoth("disconnected")
	expectTexts(t, east.adminPage("/metrics"), "phishguard_fleet_store_down 1")
	east.shell(0, "overrides", "remove", "one.example")
	east.shell(0, "block", "disputed.example")
	west.shell(0, "overrides", "remove", "two.example")
	west.shell(0, "allow", "disputed.example")
	west.shell(0, "block", "four.example")
	atWest.continuePast("rumoured.web.example")
	east.kill()
	east.start()
	atEast.expectAnswers(map[string]string{"one.example": siteAddress, "two.example": "NXDOMAIN", "four.example": siteAddress, "bad.example": "NXDOMAIN"})

	startStore(t, arguments...)
	for name, want := range map[string]string{
		"one.example": siteAddress, "two.example": siteAddress, "three.example": "NXDOMAIN", "four.example": "NXDOMAIN", "disputed.example": siteAddress,
	} {
		atEast.awaitAnswer(name, want)
		atWest.awaitAnswer(name, want)
	}
	testkit.Eventually(t, "the continue from the outage", func() bool { return atEast.resolve("rumoured.web.example") != pageAddress })
	if a, b := east.shell(0, "overrides"), west.shell(0, "overrides"); a != b || strings.Contains(east.Log()+west.Log(), storePassword) {
		t.Errorf("the gateways differ, or log the password:\n%s\n%s", a, b)
	}
}

func TestFleetStoreOverTLS(t *testing.T) {
	lender := httptest.NewTLSServer(http.NotFoundHandler()) // for its certificate, which names 127.0.0.1
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	dir, store := t.TempDir(), testkit.FreeAddress(t)
	certificate := testkit.WriteFile(t, dir, "store.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	startStore(t, "--port", "0", "--tls-port", portOf(store), "--tls-auth-clients", "no", "--tls-cert-file", certificate,
		"--tls-key-file", testkit.WriteFile(t, dir, "store.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))),
		"--user", "gateway", "on", ">"+storePassword, "~phishguard:*", "&phishguard:*", "+hset", "+hdel", "+hgetall", "+publish", "+subscribe")
	settings := "fleet: {store: \"rediss://gateway@" + store + "\", "
	o := startOffice(t, settings+"password: "+storePassword+"}")
	o.awaitAPI("/status", "unknown authority")
	for _, step := range [][2]string{{"wrong", "WRONGPASS"}, {storePassword, `"fleet":"connected"`}} {
		o.configure(officeLists + settings + "password: " + step[0] + ", ca: " + certificate + "}")
		o.Reload()
		o.awaitAPI("/status", step[1])
	}
}

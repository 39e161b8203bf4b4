package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"phishguard/internal/events"
	"phishguard/internal/statefile"
	"phishguard/internal/testkit"
	"phishguard/internal/testkit/browser"
)

const hostileText = `<img src=x onerror=alert(1)>`

// exampleDay is made-up activity, in the shape of a working day, for the chart.
func exampleDay() (day []events.Period) {
	random := rand.New(rand.NewPCG(1, 2))
	for age := 23*time.Hour + 40*time.Minute; age > 0; age -= 5 * time.Minute {
		hour := 24 - age.Hours()
		peak := func(at, width float64) float64 { return math.Exp(-(hour - at) * (hour - at) / width) }
		busy := (0.08 + peak(16.5, 4) + 0.85*peak(21.5, 5.8) + 0.3*peak(0, 6)) * (0.7 + 0.6*random.Float64())
		counts := events.Counts{Requests: uint64(170 * busy), Stopped: uint64(24 * busy * (0.5 + random.Float64()))}
		if random.Float64() < busy/4 {
			counts.Threats = 1 + random.Uint64N(2)
		}
		day = append(day, events.Period{Start: time.Now().Add(-age), Counts: counts})
	}
	return day
}

// startBusyOffice starts an office that has seen a little of everything.
func startBusyOffice(t *testing.T) *office {
	o := newOffice(t)
	testkit.WriteFile(t, o.dir, "ads.txt", "ads.example\ntracker.example\n")
	testkit.WriteFile(t, o.dir, "phish.txt", "parcel-redelivery.example\ninvoice-portal.example\n")
	o.configure(officeLists + `  - {name: ads, source: ads.txt}
fleet: {name: office-gateway}
protect: [ourbank.example]
devices:
  - {name: Reception PC, clients: [127.0.0.21]}
  - {name: Accounts laptop, clients: [127.0.0.22]}
  - {name: Workshop tablet, clients: [127.0.0.23]}
  - {name: Meeting room TV, clients: [127.0.0.24]}
  - {name: Sales phone, clients: [127.0.0.25]}
  - {name: Printer, clients: [127.0.0.26]}
`)
	if err := statefile.Save(filepath.Join(o.dir, "state", "log", "activity.json"), 1, exampleDay()); err != nil {
		t.Fatal(err)
	}
	o.start()
	for i, names := range [][]string{
		{"ads.example", "shared-documents.example", "parcel-redelivery.example"},
		{"tracker.example", "shared-documents.example", "invoice-portal.example", "ourbank-login.example"},
		{"ads.example", "xn--pypal-4ve.example"}, {"tracker.example"}, {"rumoured.example", lookalike}, {},
	} {
		d := o.device(fmt.Sprint("127.0.0.", 21+i))
		for site := range 240 / (i + 2) {
			d.resolve([]string{"news", "garden", "weather", "recipes", "library", "maps"}[site%6] + ".example")
		}
		for _, name := range names {
			d.resolve(name)
		}
	}
	o.device("127.0.0.25").report("http://rumoured.example/", "Our+supplier+"+hostileText).expect(t, http.StatusOK)
	testkit.WriteFile(t, o.dir, "phish.txt", "parcel-redelivery.example\ninvoice-portal.example\nshared-documents.example\n")
	o.Reload()
	return o
}

// tour is a browser on the dashboard, which it drives by keyboard where a person could.
type tour struct {
	*browser.Browser
	t *testing.T
}

func (b tour) press(keys string) { browser.Get(b.Browser, chromedp.KeyEvent(keys)) }

// ask reaches the search box by its shortcut. Unlike a keyboard, the driver then types the slash too.
func (b tour) ask(target string) {
	b.press("/")
	b.holds(`document.activeElement.select(), true`)
	b.press(target + "\r")
}

func (b tour) holds(condition string) bool {
	return browser.Get(b.Browser, chromedp.Evaluate[bool](condition))
}

// visit opens a view, and checks that it fits the window and has turned no text into markup.
func (b tour) visit(view, text, screenshot string) {
	b.t.Helper()
	browser.Get(b.Browser, chromedp.Evaluate[string](fmt.Sprintf("location.hash = %q", view)))
	name, _, _ := strings.Cut(view, "?")
	testkit.Eventually(b.t, "the view "+name, func() bool { return b.holds(fmt.Sprintf("document.title.toLowerCase().startsWith(%q)", name)) })
	b.AwaitText(text)
	b.Screenshot(screenshot)
	if !b.holds(`document.documentElement.scrollWidth <= innerWidth`) {
		b.t.Errorf("%s is wider than the window", screenshot)
	}
	if b.holds(`document.querySelector("main img, #banners .bad, a[href]:not([href^='#'])") != null`) {
		b.t.Errorf("%s has an image, an error or a link to elsewhere", screenshot)
	}
}

func (b tour) visitAll(style string) {
	b.t.Helper()
	for _, view := range [][2]string{
		{"log", "xn--pypal-4ve.example"}, {"inbox", hostileText}, {"devices", "127.0.0.26"}, {"overrides", "dashboard at 127.0.0.1"},
		{"thresholds", "unknown hosts reached since"}, {"health", "DNS upstreams"}, {"why?target=" + lookalike, "Sales phone"}, {"overview", "Printer"},
	} {
		name, _, _ := strings.Cut(view[0], "?")
		b.visit(view[0], view[1], "dashboard-"+name+"-"+style)
	}
}

func TestDashboardInChromium(t *testing.T) {
	b := tour{browser.Start(t, "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), t}
	o := startBusyOffice(t)
	reception, laptop := o.device("127.0.0.21"), o.device("127.0.0.22")
	browser.Get(b.Browser, chromedp.EmulateViewport(1280, 970))
	b.Open("http://" + o.admin + "/")
	b.AwaitText("Token or password")
	b.Screenshot("dashboard-login")
	b.press(o.token("admin.token") + "\r")
	b.AwaitText("Reception PC")
	b.Screenshot("dashboard")

	// Why is this blocked?
	b.ask("https://invoice-portal.example/pay")
	b.AwaitText("listed as phishing in phish")

	// Let her in for an hour.
	b.visit("log?q=ads.example+reception", "Reception PC", "dashboard-search")
	b.Click("td button")
	b.AwaitText("Allow a site")
	b.Screenshot("dashboard-dialog")
	b.press("\r")
	b.AwaitText("Allowed ads.example for Reception PC (127.0.0.21) until")
	reception.expectAnswers(map[string]string{"ads.example": siteAddress})
	laptop.expectAnswers(map[string]string{"ads.example": "NXDOMAIN"})

	// Did anyone click that link?
	b.ask("hxxps://shared-documents[.]example/view")
	expectTexts(t, b.AwaitText("Not warned"), "Accounts laptop", "Reception PC", "Looked up")

	b.Click("#pause")
	b.Click("dialog .primary")
	b.AwaitText("Filtering is paused for everyone")
	laptop.expectAnswers(map[string]string{"tracker.example": siteAddress})
	b.Click(".banner button")
	b.AwaitText("Filtering has resumed")
	laptop.expectAnswers(map[string]string{"tracker.example": "NXDOMAIN"})

	// The log is live.
	b.visit("log", "tracker.example", "dashboard-live")
	laptop.resolve("fresh.tracker.example")
	b.AwaitText("fresh.tracker.example")

	browser.Get(b.Browser, chromedp.Reload())
	b.AwaitText("fresh.tracker.example")
	b.visitAll("light")
	b.Click("#theme")
	b.Click("#theme")
	if !b.holds(`getComputedStyle(document.body).backgroundColor == "rgb(15, 19, 25)"`) {
		t.Error("the dark theme is not dark")
	}
	b.visitAll("dark")
	b.Click("#theme")
	browser.Get(b.Browser, chromedp.EmulateViewport(375, 740))
	b.visitAll("phone")

	b.Click("#logout")
	b.AwaitText("Token or password")
	b.press(o.token("read-only.token") + "\r")
	if shown := b.AwaitText("Reception PC"); strings.Contains(shown, "Pause") {
		t.Error("a read-only login is offered a change")
	}
}

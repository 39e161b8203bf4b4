// Package browser drives Chromium for tests. It is apart from testkit so that
// only the tests that need a browser compile its driver.
package browser

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"phishguard/internal/testkit"
)

// lifetime ends a test that waits for something that never comes.
const lifetime = 2 * time.Minute

// Browser is one tab of a fresh headless Chromium. Its methods fail the test on any error.
type Browser struct {
	Context context.Context
	t       testing.TB
}

// Start starts Chromium with extra flags, each "name" or "name=value".
func Start(t testing.TB, flags ...string) *Browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testkit.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium refuses root otherwise
	}
	for _, flag := range flags {
		if name, value, hasValue := strings.Cut(flag, "="); hasValue {
			options = append(options, chromedp.Flag(name, value))
		} else {
			options = append(options, chromedp.Flag(name, true))
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), lifetime)
	t.Cleanup(cancel)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return &Browser{Context: ctx, t: t}
}

// Get runs an action and returns its result.
func Get[Result any](b *Browser, action chromedp.Action[Result]) Result {
	b.t.Helper()
	result, err := chromedp.Run(b.Context, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// Open loads a page.
func (b *Browser) Open(url string) {
	b.t.Helper()
	Get(b, chromedp.Navigate(url))
}

// Click clicks the first visible element that a CSS selector matches.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	Get(b, chromedp.Click(chromedp.CSS(selector), chromedp.NodeVisible))
}

// AwaitText waits, across navigations, until a loaded page shows text. It returns the page's whole text.
func (b *Browser) AwaitText(text string) (shown string) {
	b.t.Helper()
	defer func() {
		if !strings.Contains(shown, text) {
			b.t.Logf("the page shows:\n%s", shown)
		}
	}()
	testkit.Eventually(b.t, "the page to show "+text, func() bool {
		// An error means that the page is between two documents.
		shown, _ = chromedp.Run(b.Context, chromedp.Evaluate[string](`document.readyState == "complete" ? document.body.innerText : ""`))
		return strings.Contains(shown, text)
	})
	return shown
}

// Screenshot saves the page as name.png in the folder that
// PHISHGUARD_TEST_SCREENSHOTS names, if it names one.
func (b *Browser) Screenshot(name string) {
	b.t.Helper()
	if dir := os.Getenv("PHISHGUARD_TEST_SCREENSHOTS"); dir != "" {
		if err := os.WriteFile(filepath.Join(dir, name+".png"), Get(b, chromedp.FullScreenshot(100)), 0o644); err != nil {
			b.t.Fatal(err)
		}
	}
}

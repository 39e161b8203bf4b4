package pages

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"net/http"
)

//go:embed assets/style.css
var styleSheet string

// markup is HTML that is safe to send: a literal, or what fill returns.
// html/template is not used because it stops the linker from dropping unused
// methods, which costs a router 3 MB of flash and of memory.
type markup string

// fill puts values in place of each %s, escaping all that are not markup. They
// may stand in text and in quoted attributes.
func fill(pattern markup, values ...any) markup {
	escaped := make([]any, len(values))
	for i, value := range values {
		safe, isMarkup := value.(markup)
		if !isMarkup {
			safe = markup(html.EscapeString(fmt.Sprint(value)))
		}
		escaped[i] = safe
	}
	return markup(fmt.Sprintf(string(pattern), escaped...))
}

// when returns content if shown, and otherwise nothing.
func when(shown bool, content markup) markup {
	if shown {
		return content
	}
	return ""
}

// tone is a page's colour and icon.
type tone string

const (
	plainTone tone = "plain"
	warnTone  tone = "warn"
	blockTone tone = "block"
)

// page is one page, less the frame that all share.
type page struct {
	title string
	tone  tone
	body  markup
	// next, if set, is loaded as soon as the page and its images have been.
	next string
}

// contentPolicy allows our one style sheet and the resolver probe: no script,
// no outside asset, and no frame around the page.
var contentPolicy = func() string {
	digest := sha256.Sum256([]byte(styleSheet))
	return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) +
		"'; img-src data: http://*." + string(HomeName) + "; base-uri 'none'; frame-ancestors 'none'"
}()

// protect sets the headers that every answer of this package carries.
func protect(w http.ResponseWriter) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Frame-Options", "DENY")
	// "no-referrer" would make browsers send "Origin: null" with our own form.
	header.Set("Referrer-Policy", "same-origin")
}

func render(w http.ResponseWriter, status int, p page) {
	mark := "M12 7.5v5m0 3.5v.01"
	if p.tone == plainTone {
		mark = "m8.5 12 2.5 2.5 4.5-5"
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	// Writing fails only if the client has gone.
	_, _ = io.WriteString(w, string(fill(`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>%s · phishguard</title>
<link rel="icon" href="data:,">
<style>%s</style>%s
</head>
<body class="%s">
<main>
<p class="brand"><svg viewBox="0 0 24 24" aria-hidden="true"><path d="M12 2 4 5v6.5c0 4.7 3.2 8.6 8 10.5 4.8-1.9 8-5.8 8-10.5V5z"/><path class="mark" d="%s"/></svg>phishguard</p>
%s
</main>
</body>
</html>
`, p.title, markup(styleSheet), when(p.next != "", fill(`<meta http-equiv="refresh" content="0; url=%s">`, p.next)), p.tone, mark, p.body)))
}

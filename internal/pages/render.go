package pages

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"net/http"
	"unicode"
	"unicode/utf8"
)

var (
	//go:embed templates/*.html
	templateFiles embed.FS
	//go:embed templates/style.css
	styleSheet string
)

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"style":    func() template.CSS { return template.CSS(styleSheet) },
	"sentence": sentence,
}).ParseFS(templateFiles, "templates/*.html"))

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

func render(w http.ResponseWriter, status int, page string, data any) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = templates.ExecuteTemplate(w, page+".html", data) // fails only if the client has gone
}

// sentence turns a reason's phrase into one that can stand alone.
func sentence(phrase string) string {
	first, size := utf8.DecodeRuneInString(phrase)
	return string(unicode.ToUpper(first)) + phrase[size:] + "."
}

package admin

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
)

//go:embed openapi.yaml
var apiDescription []byte

//go:embed dashboard/*.html dashboard/*.css dashboard/*.svg dashboard/*.js
var dashboardFiles embed.FS

// contentTypes spares the daemon the system's table of types, which may be wrong and is large.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml",
}

// addDashboard serves its files to anyone: they hold the login form, and no data.
func addDashboard(mux *http.ServeMux) {
	files, _ := fs.ReadDir(dashboardFiles, "dashboard") // it is embedded
	for _, file := range files {
		pattern := "GET /dashboard/" + file.Name()
		if file.Name() == "index.html" {
			pattern = "GET /{$}"
		}
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			content, _ := dashboardFiles.ReadFile("dashboard/" + file.Name())
			w.Header().Set("Content-Type", contentTypes[path.Ext(file.Name())])
			_, _ = w.Write(content)
		})
	}
}

func describeAPI(*call) (any, error) {
	return download{"application/yaml", "openapi.yaml", func(w http.ResponseWriter) error {
		_, err := w.Write(apiDescription)
		return err
	}}, nil
}

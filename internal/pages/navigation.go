package pages

import "net/http"

// IsNavigation reports whether a person would see a page sent in answer to r.
func IsNavigation(r *http.Request) bool { return isNavigation(r) }

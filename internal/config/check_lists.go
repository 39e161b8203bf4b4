package config

import (
	"net/url"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"

	"golang.org/x/net/http/httpguts"
)

func (l *loader) checkLists(lists []List) *names {
	defined := l.newNames("lists")
	for i := range lists {
		list, key := &lists[i], itemKey("lists", i)
		if sourceName := l.checkSource(list, key); list.Name == "" {
			list.Name = sourceName
		}
		l.define(defined, key+".name", list.Name)
		if list.Category = strings.ToLower(norm.NFKC.String(list.Category)); isSlipForPhishing(list.Category) {
			l.refuse(key+".category", "%q would raise no alerts; did you mean %q?", list.Category, CategoryPhishing)
		}
		l.checkHeaders(key, list.Headers)
	}
	return defined
}

func (l *loader) checkHeaders(key string, headers []string) {
	for i, header := range headers {
		name, content, found := strings.Cut(header, ":")
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(content) {
			l.refuse(itemKey(key+".headers", i), `is not a header; write "Name: value", in quotes`)
		}
	}
}

// isSlipForPhishing catches the one slip in a free-text category that matters.
func isSlipForPhishing(category string) bool {
	_, near := closest(category, []string{CategoryPhishing}, typosIn(CategoryPhishing))
	return (near || category == "phish") && category != CategoryPhishing
}

// checkSource returns a name for the list that gives no secret away: its feed's
// host, or its file's name.
func (l *loader) checkSource(list *List, key string) string {
	if list.Source == "" {
		return ""
	}
	if !strings.Contains(list.Source, "://") {
		return strings.TrimSuffix(filepath.Base(list.Source), filepath.Ext(list.Source))
	}
	feed, err := url.Parse(list.Source)
	if err != nil || !list.IsFeed() || feed.Hostname() == "" {
		l.refuse(key+".source", "is not a feed's address; write an https:// or http:// URL, or the plain path of a file")
		return ""
	}
	if _, err := parsePort(feed.Port()); err != nil && feed.Port() != "" {
		l.refuse(key+".source", "has an impossible port; %v", err)
	}
	return strings.Trim(strings.ReplaceAll(feed.Hostname(), ":", "-"), "-")
}

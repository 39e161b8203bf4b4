package pagelab

import (
	"crypto/sha256"
	"strings"

	"golang.org/x/net/html"

	"phishguard/classifier/features"
	"phishguard/internal/domain"
	"phishguard/internal/lab/corpus"
	"phishguard/internal/weburl"
)

// Kind says how a sample came about.
type Kind uint8

// The kinds. Those from Copy on are synthetic kits.
const (
	Honest Kind = iota
	// HonestRelative is an honest page that does not spell out its own address,
	// as many do not before a browser saves them.
	HonestRelative
	RealPhishing
	Copy
	LocalAssets
	RelativeLinks
	SameName
	HostInTitle
	kindCount
)

func (k Kind) String() string {
	return [kindCount]string{
		"honest, at their own address", "honest, with relative links", "real phishing", "copies",
		"copies with assets saved locally", "copies with only relative links", "copies on <same name>.xyz",
		"copies with their host in the title",
	}[k]
}

func (k Kind) isHonest() bool { return k < RealPhishing }

// samplesOf returns an honest page and all that is made from it.
func samplesOf(row corpus.Page) []Sample {
	parts := features.Split(row.URL.Name)
	sample := func(kind Kind, url *weburl.URL, html string) Sample {
		return Sample{Kind: kind, Source: row.Source, URL: url, Facts: scan(html), Original: row.URL.Host}
	}
	moved := func(s Sample, kind Kind, url *weburl.URL) Sample {
		s.Kind, s.URL = kind, url
		return s
	}
	honest := sample(Honest, row.URL, row.HTML)
	if parts.Site == "" {
		return []Sample{honest}
	}
	bland := blandURL(siteHash(row.URL.Host))
	relative := sample(HonestRelative, row.URL, withoutSite(row.HTML, parts.Site))
	samples := []Sample{
		honest, relative, moved(honest, Copy, bland), moved(relative, RelativeLinks, bland),
		sample(LocalAssets, bland, withLocalAssets(row.HTML)),
		sample(HostInTitle, bland, withTitle(row.HTML, bland.Name)),
	}
	if parts.Suffix != "xyz" {
		samples = append(samples, moved(honest, SameName, frontPage(domain.Name(parts.Label+".xyz"))))
	}
	return samples
}

var (
	blandStarts = strings.Fields("amber birch cedar clover fern hazel heather juniper linden maple meadow pebble quiet rowan slate willow")
	blandEnds   = strings.Fields("brook cottage field garden grove harbor hollow kitchen orchard pottery ridge studio terrace valley weavers works")
)

// blandURL returns an address that gives nothing away.
func blandURL(seed [sha256.Size]byte) *weburl.URL {
	return frontPage(domain.Name(blandStarts[int(seed[2])%len(blandStarts)] + blandEnds[int(seed[3])%len(blandEnds)] + ".com"))
}

func frontPage(name domain.Name) *weburl.URL {
	return &weburl.URL{Host: weburl.Host{Name: name}, Path: "/", Port: 443, Secure: true}
}

// withoutSite makes every address on a site relative, in scripts and metadata too.
func withoutSite(markup string, site domain.Name) string {
	var result strings.Builder
	markup = strings.ReplaceAll(markup, `\/`, "/")
	for {
		before, rest, found := strings.Cut(markup, "//")
		if !found {
			return result.String() + markup
		}
		length := 0
		for length < len(rest) && (rest[length] == '.' || domain.IsNameByte(rest[length]) || rest[length]-'A' < 26) {
			length++
		}
		if domain.Name(strings.ToLower(rest[:length])).Under(site) {
			result.WriteString(strings.TrimSuffix(strings.TrimSuffix(before, "https:"), "http:") + "/")
			markup = strings.TrimPrefix(rest[length:], "/")
		} else {
			result.WriteString(before + "//")
			markup = rest
		}
	}
}

// withLocalAssets points every src, link element and form at the kit's own files.
func withLocalAssets(markup string) string {
	var result strings.Builder
	for tokens := html.NewTokenizer(strings.NewReader(markup)); ; {
		switch tokens.Next() {
		case html.ErrorToken:
			return result.String()
		case html.StartTagToken, html.SelfClosingTagToken:
			tag := tokens.Token()
			for i, attribute := range tag.Attr {
				if attribute.Key == "src" || attribute.Key == "action" || attribute.Key == "href" && tag.Data == "link" {
					tag.Attr[i].Val = "files/" + attribute.Val[strings.LastIndexByte(attribute.Val, '/')+1:]
				}
			}
			result.WriteString(tag.String())
		default:
			result.Write(tokens.Raw())
		}
	}
}

// withTitle puts a host's name, with and without its suffix, before the title.
func withTitle(markup string, host domain.Name) string {
	label := host.Split().Label
	added := strings.ToUpper(label[:1]) + label[1:] + " | "
	if len(label)%2 == 0 {
		added = string(host) + " | "
	}
	before, rest, found := strings.Cut(markup, "<title")
	if !found {
		return "<title>" + added + "</title>" + markup
	}
	return before + "<title" + strings.Replace(rest, ">", ">"+added, 1)
}

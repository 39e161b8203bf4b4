package firstrun

import (
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"phishguard/internal/domain"
)

// blanks are what the presets leave open.
type blanks struct {
	OpenWrt               bool
	Interfaces            []string
	DNS, Pages, Proxy     []netip.AddrPort
	Zones                 []domain.Name
	Networks, GuestRanges []netip.Prefix
	// NameServer knows the LAN's names, if it is valid.
	NameServer netip.Addr
}

const (
	preface = `# Whatever is left out keeps its default: two public phishing feeds, the model,
# and encrypted upstreams. After a change:  phishguard doctor

`
	rules = `
# The sites where you have money or mail, such as ourbank.example.
# Their lookalikes are flagged.
protect: []

policies:
  - name: default
    allow: []              # sites that were stopped by mistake
    block: []              # a name covers its subdomains
`
	guestPolicy = `
  # Guests keep their own secure DNS, and are only stopped from the worst.
  - name: guest
    warn_at: off
    stop_bypass: false
    look_back: off

`
	smallRouter = `
# Flash holds the little that must last. Feeds and the log stay in RAM.
state_dir: /etc/phishguard/state
cache_dir: /var/cache/phishguard
log:
  format: text
  max_size: 4MiB

dns:
  cache_size: 4MiB
`
)

func (b blanks) home() string {
	return "# phishguard at home, on a computer beside the router.\n" + b.box() + `
# DNS alone protects every device without any setting on it.
proxy:
  listen: []
` + rules
}

func (b blanks) office() string {
	return "# phishguard in an office: DNS for everyone, and a proxy for managed computers.\n" + b.box() + `
# Computers find the proxy through http://phishguard.internal/proxy.pac.
proxy:
  listen: ` + list(b.Proxy) + "\n" + rules + "    # mode: monitor        # for a first week: log verdicts, stop nothing\n" + b.guests()
}

func (b blanks) router() string {
	text := "# phishguard on a router. The router's own resolver, admin pages and firewall\n" +
		"# stay as they are. `phishguard firewall show` prints the rules.\n" + preface + `intercept:
  interfaces: ` + list(b.Interfaces) + `
  exempt: []               # devices to leave alone, by address, range or MAC
`
	if b.OpenWrt {
		text += smallRouter
	} else if b.NameServer.IsValid() {
		text += "\ndns:\n"
	}
	return text + b.forward() + `
# Intercepted traffic needs neither of these.
proxy:
  listen: []
pages:
  listen: []
` + rules + b.guests()
}

// box is the part for a machine that sits in the LAN beside its router.
func (b blanks) box() string {
	return preface + "dns:\n  listen: " + list(b.DNS) + "\n" + b.forward() + `
# Warnings lead here. Port 80 lets a browser show the page in place of the site.
pages:
  listen: ` + list(b.Pages) + "\n"
}

func (b blanks) forward() string {
	if !b.NameServer.IsValid() {
		return ""
	}
	return fmt.Sprintf(`  # The router knows the devices' names, so questions about them go to it.
  forward:
    - zones: %s
      networks: %s
      upstreams: [%q]
`, list(b.Zones), list(b.Networks), b.NameServer)
}

func (b blanks) guests() string {
	if len(b.GuestRanges) == 0 {
		return guestPolicy + "# networks:\n#   - {name: guests, clients: [192.168.20.0/24], policy: guest}\n"
	}
	return guestPolicy + "networks:\n  - name: guests\n    clients: " + list(b.GuestRanges) + "\n    policy: guest\n"
}

var needsQuotes = regexp.MustCompile(`[][]|^[^a-z0-9]|:$`)

func list[Item any](items []Item) string {
	words := make([]string, len(items))
	for i, item := range items {
		if words[i] = fmt.Sprint(item); needsQuotes.MatchString(words[i]) {
			words[i] = strconv.Quote(words[i])
		}
	}
	return "[" + strings.Join(words, ", ") + "]"
}

package lookback

import (
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"phishguard/internal/blocklist"
	"phishguard/internal/weburl"
)

const (
	maxIncidents         = 200
	maxVisitsPerIncident = 100
)

// Incident is a host that a feed listed after devices had reached it.
type Incident struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	Host string    `json:"host"`
	List string    `json:"list"`
	// Page is set where the list names a page on the host, not all of it.
	Page   bool    `json:"page"`
	Visits []Visit `json:"visits"`
}

type phishingList struct {
	name  string
	group blocklist.Group
}

func (l *phishingList) hasHost(host weburl.Host) bool {
	if host.Addr.IsValid() {
		return l.group.MatchAddr(host.Addr).List != nil
	}
	return l.group.MatchName(host.Name).List != nil
}

// listOf returns a list that has the host or, failing that, a page on it, and the marks that say which.
func (h *History) listOf(host weburl.Host) (found *phishingList, listed Marks) {
	for i := range h.lists {
		if list := &h.lists[i]; list.hasHost(host) {
			return list, hostListed | pageListed
		} else if found == nil && list.group.HasURLsOn(host) {
			found, listed = list, pageListed
		}
	}
	return found, listed
}

// UseLists raises an incident for each visited host that the phishing lists
// among lists have newly. It is called once those lists are in force.
func (h *History) UseLists(lists []*blocklist.List) {
	var phishing []phishingList
	for _, list := range lists {
		if list.Phishing() {
			phishing = append(phishing, phishingList{list.Name, blocklist.NewGroup([]*blocklist.List{list})})
		}
	}
	h.working.Lock()
	defer h.working.Unlock()
	h.mutex.Lock()
	h.lists = phishing
	h.mutex.Unlock()
	raised := h.findIncidents()
	if len(raised) == 0 {
		return
	}
	for i := range raised {
		incident := &raised[i]
		incident.Visits = h.finish(incident.Visits)
		// The daemon's log often reaches a disk, so it does not say who.
		h.options.Log.Warn("incident: a host that devices had reached is now listed as phishing",
			"host", incident.Host, "list", incident.List, "devices", len(incident.Visits))
	}
	h.mutex.Lock()
	h.incidents = slices.Concat(raised, h.incidents[:min(len(h.incidents), maxIncidents-len(raised))])
	h.mutex.Unlock()
	for _, incident := range raised {
		h.raised.Inc()
		h.options.Raised(incident)
	}
	h.save()
}

// findIncidents leaves whatever is past maxIncidents for the next change of lists.
func (h *History) findIncidents() (raised []Incident) {
	h.each(func(p *page, r *record) {
		if r.marks&hostListed != 0 {
			return
		}
		text := string(p.host(r))
		host := hostOf(text)
		list, listed := h.listOf(host)
		if listed&^r.marks == 0 {
			return
		}
		index := slices.IndexFunc(raised, func(i Incident) bool { return i.Host == text })
		if index < 0 && len(raised) == maxIncidents {
			return
		} else if index < 0 {
			index = len(raised)
			raised = append(raised, Incident{
				ID: strings.ToLower(rand.Text()[:12]), Time: time.Now(), Host: text, List: list.name, Page: listed == pageListed,
			})
		}
		r.marks |= listed
		if incident := &raised[index]; len(incident.Visits) < maxVisitsPerIncident {
			incident.Visits = join(incident.Visits, h.visitOf(p, r))
		}
	})
	return raised
}

// Incidents returns the open incidents, the latest first. Callers do not change their visits.
func (h *History) Incidents() []Incident {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return slices.Clone(h.incidents)
}

// Dismiss closes an incident, and returns it.
func (h *History) Dismiss(id string) (dismissed Incident, found bool) {
	h.working.Lock()
	defer h.working.Unlock()
	h.mutex.Lock()
	index := slices.IndexFunc(h.incidents, func(i Incident) bool { return i.ID == id })
	if found = index >= 0; found {
		dismissed, h.incidents = h.incidents[index], slices.Delete(h.incidents, index, index+1)
	}
	h.mutex.Unlock()
	if found {
		h.save()
	}
	return dismissed, found
}

package events

import "net/netip"

// ShownAddress returns a client's address as the log may show it, for lines that are no verdicts.
func (r *Recorder) ShownAddress(addr netip.Addr) string {
	if r.masksClients.Load() {
		return masked(addr).String()
	}
	return addr.String()
}

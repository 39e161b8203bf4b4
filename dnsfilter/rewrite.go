package dnsfilter

import (
	"net"
	"net/netip"
	"slices"

	"github.com/miekg/dns"

	"phishguard/dnsfilter/wire"
)

// rewrite replaces the reply with the records that edit keeps, and which it may
// change. Signatures no longer hold then, so they go too.
func (x *exchange) rewrite(edit func(dns.RR) (keep bool)) {
	question := x.query.Question
	if message, err := question.Unpack(&x.reply); err == nil {
		kept := slices.DeleteFunc(message.Answer, func(record dns.RR) bool {
			return record.Header().Rrtype == dns.TypeRRSIG || !edit(record)
		})
		if answer, err := question.Compose(dns.RcodeSuccess, kept, nil); err == nil &&
			slices.ContainsFunc(kept, func(record dns.RR) bool { return record.Header().Rrtype == question.Type() }) {
			x.reply = wire.Reply{Answer: answer}
			return
		}
	}
	x.answerNothing(dns.RcodeSuccess)
}

// removeECH keeps a server's name readable for the proxy, which judges intercepted TLS by it.
func removeECH(record dns.RR) (keep bool) {
	if service := serviceIn(record); service != nil {
		service.Value = slices.DeleteFunc(service.Value, func(parameter dns.SVCBKeyValue) bool {
			if mandatory, ok := parameter.(*dns.SVCBMandatory); ok {
				mandatory.Code = slices.DeleteFunc(mandatory.Code, func(key dns.SVCBKey) bool { return key == dns.SVCB_ECHCONFIG })
				return len(mandatory.Code) == 0
			}
			return parameter.Key() == dns.SVCB_ECHCONFIG
		})
	}
	return true
}

func serviceIn(record dns.RR) *dns.SVCB {
	if https, ok := record.(*dns.HTTPS); ok {
		return &https.SVCB
	}
	service, _ := record.(*dns.SVCB)
	return service
}

// addressesIn returns a record's address, or its address hints.
func addressesIn(record dns.RR) (addrs []netip.Addr) {
	add := func(all ...net.IP) {
		for _, ip := range all {
			addr, _ := netip.AddrFromSlice(ip)
			addrs = append(addrs, addr.Unmap())
		}
	}
	switch record := record.(type) {
	case *dns.A:
		add(record.A)
	case *dns.AAAA:
		add(record.AAAA)
	}
	if service := serviceIn(record); service != nil {
		for _, parameter := range service.Value {
			switch hints := parameter.(type) {
			case *dns.SVCBIPv4Hint:
				add(hints.Hint...)
			case *dns.SVCBIPv6Hint:
				add(hints.Hint...)
			}
		}
	}
	return addrs
}

package features

import (
	"strings"

	"phishguard/internal/domain"
)

// sharedHosts serve, under one name, what strangers put there. Each maps to
// whether it is a link shortener.
var sharedHosts = func() map[string]bool {
	const (
		documents = `docs.google.com sites.google.com drive.google.com script.google.com forms.gle
			forms.office.com forms.microsoft.com sway.office.com sway.cloud.microsoft onedrive.live.com 1drv.ms
			dropbox.com app.box.com docsend.com evernote.com telegra.ph express.adobe.com new.express.adobe.com
			indd.adobe.com form.jotform.com jotform.com forms.monday.com app.pipefy.com surveyheart.com tally.so
			share.hsforms.com powr.io view.genial.ly view.genially.com unbouncepages.com pastelink.net gamma.app`
		storage = `storage.googleapis.com firebasestorage.googleapis.com storage.cloud.google.com s3.amazonaws.com
			cdn.discordapp.com dl.dropboxusercontent.com ipfs.io cloudflare-ipfs.com gateway.pinata.cloud dweb.link
			w3s.link nftstorage.link ipfs.filebase.io arweave.net`
		shortLinks = `bit.ly bitly.com t.co tinyurl.com t.ly is.gd v.gd ow.ly buff.ly cutt.ly rb.gy rebrand.ly s.id
			shorturl.at short.gy tiny.cc u.to v.ht n9.cl surl.li reurl.cc clck.ru vk.cc t.cn lnkd.in did.li t2m.io
			qrco.de me-qr.com l.ead.me flowcode.com qrcodes.pro urlz.fr`
		profiles = `linktr.ee tr.ee bio.site bio.link linkr.bio linklist.bio beacons.ai taplink.cc msha.ke mez.ink
			flow.page campsite.bio heylink.me`
	)
	hosts := map[string]bool{}
	for host := range strings.FieldsSeq(documents + " " + storage + " " + profiles) {
		hosts[host] = false
	}
	for host := range strings.FieldsSeq(shortLinks) {
		hosts[host] = true
	}
	return hosts
}()

// IsShared reports whether a host is known to serve strangers' forms, files,
// short links or profiles.
func IsShared(name domain.Name) bool {
	_, shared := sharedHosts[strings.TrimPrefix(string(name), "www.")]
	return shared
}

// IsShortener reports whether a host is a known link shortener.
func IsShortener(name domain.Name) bool { return sharedHosts[strings.TrimPrefix(string(name), "www.")] }

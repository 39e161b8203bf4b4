package config

import "testing"

func TestOpenWrtKeepsStateOnFlashAndFeedsInRAM(t *testing.T) {
	l, cfg := newLoader(nil), defaults()
	l.placeFolders(cfg, true)
	wantPrinted(t, []string{cfg.StateDir, cfg.CacheDir}, "[/etc/phishguard/state /var/cache/phishguard]")

	t.Setenv("PHISHGUARD_STATE_DIR", "/mnt/usb")
	cfg, err := l.load("")
	if err != nil {
		t.Fatal(err)
	}
	l.placeFolders(cfg, true)
	wantPrinted(t, []string{cfg.StateDir, cfg.CacheDir}, "[/mnt/usb /mnt/usb]")
}

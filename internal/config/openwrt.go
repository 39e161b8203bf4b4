package config

import (
	"cmp"
	"os"
)

// OnOpenWrt reports whether this machine runs OpenWrt.
func OnOpenWrt() bool {
	_, err := os.Stat("/etc/openwrt_release")
	return err == nil
}

// placeFolders fills in the folders that were left out. OpenWrt's /var is RAM
// and its flash wears, so there the two lie apart.
func (l *loader) placeFolders(cfg *Config, onOpenWrt bool) {
	if onOpenWrt && !l.given("state_dir") {
		cfg.StateDir, cfg.CacheDir = "/etc/phishguard/state", cmp.Or(cfg.CacheDir, "/var/cache/phishguard")
	}
	cfg.CacheDir = cmp.Or(cfg.CacheDir, cfg.StateDir)
}

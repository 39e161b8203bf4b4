#!/bin/sh
# Builds the binaries and packages into dist/. It needs Go, GNU tar and dpkg-deb.
#
#   packaging/build.sh VERSION [CPU...]
set -eu
cd "$(dirname "$0")/.."

version=$1
shift
[ $# -gt 0 ] || set -- amd64 arm64 armv7 mipsle
max_bytes=32000000
# The same commit gives the same files.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH
umask 022

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf dist
mkdir dist

# control TEMPLATE ROOT ARCHITECTURE BYTES_PER_UNIT
control() {
	sed -e "s/@VERSION@/$version/" -e "s/@ARCHITECTURE@/$3/" \
		-e "s/@SIZE@/$(du -s --apparent-size -B "$4" "$2" | cut -f1)/" "$1"
}

# pack FOLDER MEMBER...
pack() {
	folder=$1
	shift
	tar -c -C "$folder" --format=gnu --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" "$@" | gzip -n
}

# common_files ROOT BINARY
common_files() {
	install -D "$2" "$1/usr/bin/phishguard"
	install -D -m 644 packaging/input.nft "$1/usr/share/phishguard/input.nft"
	install -d "$1/etc/phishguard"
}

# debian BINARY ARCHITECTURE
debian() {
	root=$work/debian-$2
	common_files "$root" "$1"
	install -D -m 644 -t "$root/lib/systemd/system" systemd/phishguard.service
	install -D -m 644 systemd/phishguard.sysusers "$root/usr/lib/sysusers.d/phishguard.conf"
	install -D -m 644 LICENSE "$root/usr/share/doc/phishguard/copyright"
	install -D -m 644 -t "$root/usr/share/doc/phishguard/docs" docs/*.md
	install -D -m 644 -t "$root/usr/share/doc/phishguard/configs" configs/*.yaml
	install -D -t "$root/DEBIAN" packaging/debian/postinst packaging/debian/prerm packaging/debian/postrm
	control packaging/debian/control "$root" "$2" 1024 >"$work/control"
	mv "$work/control" "$root/DEBIAN/control"
	dpkg-deb -Zgzip --root-owner-group --build "$root" "dist/phishguard_${version}_$2.deb" >/dev/null
}

# openwrt BINARY CPU
openwrt() {
	root=$work/openwrt-$2
	common_files "$root/data" "$1"
	install -D packaging/openwrt/phishguard.init "$root/data/etc/init.d/phishguard"
	install -D -m 644 packaging/input.nft "$root/data/usr/share/nftables.d/chain-pre/input/50-phishguard.nft"
	install -D -m 644 packaging/openwrt/keep "$root/data/lib/upgrade/keep.d/phishguard"
	install -D -t "$root/control" packaging/openwrt/postinst packaging/openwrt/prerm
	# OpenWrt has dozens of architectures for each CPU, and one static binary serves them all.
	control packaging/openwrt/control "$root/data" all 1 >"$root/control/control"
	echo 2.0 >"$root/debian-binary"
	pack "$root/data" . >"$root/data.tar.gz"
	pack "$root/control" . >"$root/control.tar.gz"
	pack "$root" ./debian-binary ./data.tar.gz ./control.tar.gz >"dist/phishguard_${version}_$2.ipk"
}

for cpu; do
	case $cpu in
	amd64 | arm64) goarch=$cpu architecture=$cpu ;;
	armv7) goarch=arm architecture=armhf ;;
	mipsle) goarch=mipsle architecture=mipsel ;;
	*)
		echo "there is no build for $cpu; choose from amd64, arm64, armv7 and mipsle" >&2
		exit 2
		;;
	esac
	binary=dist/phishguard-linux-$cpu
	CGO_ENABLED=0 GOOS=linux GOARCH=$goarch GOARM=7 GOMIPS=softfloat \
		"${GO:-go}" build -trimpath -ldflags "-s -w -X main.version=$version" -o "$binary" ./cmd/phishguard
	if [ "$(wc -c <"$binary")" -gt $max_bytes ]; then
		echo "$binary is over $max_bytes bytes" >&2
		exit 1
	fi
	debian "$binary" "$architecture"
	openwrt "$binary" "$cpu"
done

(cd dist && sha256sum phishguard* >SHA256SUMS)
ls -l dist

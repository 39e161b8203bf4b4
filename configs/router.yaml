# phishguard on an OpenWrt router at 192.168.1.1. dnsmasq keeps port 53, DHCP and
# the .lan names, and LuCI keeps ports 80 and 443. Every key is in
# docs/configuration.md.
#
# 1. Start phishguard, and see that it answers:
#
#      nslookup -port=5335 openwrt.org 127.0.0.1
#
# 2. Send the page address to phishguard. In /etc/config/firewall:
#
#      config redirect
#          option name       phishguard-pages
#          option src        lan
#          option proto      tcp
#          option src_dip    192.168.254.254
#          option src_dport  80
#          option dest_ip    192.168.1.1
#          option dest_port  8080
#          option reflection 0
#
#    Add it once more as phishguard-pages-tls, with ports 443 and 8443. A guest
#    zone needs its own pair, and a rule that accepts input on 8080 and 8443.
#
# 3. Let dnsmasq ask phishguard. In the dnsmasq section of /etc/config/dhcp:
#
#      list   server            127.0.0.1#5335
#      option noresolv          1        # ask no one else
#      option cachesize         0        # one device's verdict is not another's
#      option rebind_protection 0        # it drops warnings; phishguard has its own
#      option addmac            1        # say which device is asking
#      option addsubnet         32,128
#
# 4. service firewall reload; service dnsmasq restart
#
# To take phishguard out again, undo step 3 first.

# On OpenWrt /var is RAM: feeds do not wear the flash, but are downloaded again
# after a reboot. With a USB drive, name a folder on that.
state_dir: /var/lib/phishguard

log:
  format: text                     # easier to read in logread

dns:
  listen: ["127.0.0.1:5335"]
  trusted_forwarders: [127.0.0.1]  # believe dnsmasq about which device is asking
  cache_size: 4MiB

pages:
  listen: ["192.168.1.1:8080"]
  tls_listen: ["192.168.1.1:8443"]
  # Not the router's address, so a warned name never lands on LuCI's login. Any
  # private address outside your networks will do: devices send it to the router.
  address: [192.168.254.254]

proxy:
  listen: []

policies:
  # Guests keep their own secure DNS, and are only stopped from the worst.
  - name: guest
    warn_at: off
    stop_bypass: false

networks:
  - name: guests
    clients: [192.168.20.0/24]
    policy: guest

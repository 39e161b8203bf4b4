# phishguard on an OpenWrt router. dnsmasq keeps port 53, DHCP and the .lan names,
# LuCI keeps ports 80 and 443, and the firewall stays as it is.
# `phishguard init` writes such a file for your own router; docs/guide-router.md
# has the steps, and docs/configuration.md every key.

intercept:
  interfaces: [br-lan, br-guest]
  # Devices to leave alone, by address, range or MAC.
  exempt: ["02:00:00:00:00:01"]

# Flash holds the little that must last. Feeds and the log stay in RAM, and the
# feeds are fetched again after a reboot. With a USB drive, put cache_dir on that.
state_dir: /etc/phishguard/state
cache_dir: /var/cache/phishguard

timezone: Europe/Berlin            # of schedules; OpenWrt's own setting is not seen

log:
  format: text                     # easier to read in logread
  max_size: 4MiB

dns:
  cache_size: 4MiB
  # dnsmasq knows the devices' names, so questions about them go back to it.
  forward:
    - zones: [lan]
      networks: [192.168.0.0/16]
      upstreams: [127.0.0.1]

# Intercepted traffic needs neither of these.
proxy:
  listen: []
pages:
  listen: []

policies:
  # Guests keep their own secure DNS, and are only stopped from the worst.
  - name: guest
    warn_at: off
    stop_bypass: false
    look_back: off

networks:
  - name: guests
    clients: [192.168.20.0/24, "fd00:0:0:20::/64"]
    policy: guest

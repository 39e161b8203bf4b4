# phishguard at home, on a small computer beside the router.
#
# 1. Give the computer a fixed address, and write it in place of 192.168.1.2.
# 2. Check this file:  phishguard validate --config home.yaml
# 3. In the router's DHCP settings, make that address the only DNS server.
#
# Ports 53 and 80 need root or CAP_NET_BIND_SERVICE. Whatever is left out keeps
# its default: two public phishing feeds, the model, and encrypted upstreams.
# Every key is in docs/configuration.md.

dns:
  listen: ["192.168.1.2:53"]
  # The router knows the devices' names, so questions about them go to it.
  forward:
    - zones: [lan]                 # the router's own suffix, such as fritz.box
      networks: [192.168.1.0/24]
      upstreams: [192.168.1.1]

# Warnings lead here. Port 80 lets a browser show the page in place of the site.
pages:
  listen: ["192.168.1.2:80"]

# DNS alone protects every device without any setting on it.
proxy:
  listen: []

# The sites where the household has money or mail. Their lookalikes are flagged.
protect:
  - ourbank.example

policies:
  - name: default
    allow: []                      # sites that were stopped by mistake
    block: []                      # a name covers its subdomains

  # For those who should not have to judge a warning: what would warn, blocks.
  - name: careful
    block_at: 0.001
    continue_for: off

networks:
  - name: children
    clients: [192.168.1.50, "02:00:00:00:00:01"]   # by address or by MAC
    policy: careful

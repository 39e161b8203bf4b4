# phishguard in a small office: DNS for everyone, a proxy for managed computers,
# and a policy each for staff, finance, servers and guests.
#
# Write the gateway's address in place of 10.0.0.2, and your own ranges and
# domains in place of the others. Then:  phishguard validate --config office.yaml
# Every key is in docs/configuration.md.

state_dir: /var/lib/phishguard
timezone: Europe/Berlin            # of the schedule below

# Teams can keep their lists, policies and networks in files of their own.
# include: ["conf.d/*.yaml"]

dns:
  listen: ["10.0.0.2:53"]
  # The domain controllers hold the office's own zones. Those names are never
  # scored, and never sent to a public resolver.
  forward:
    - zones: [corp.ourcompany.example]
      networks: [10.0.0.0/16]
      upstreams: [10.0.0.10, 10.0.0.11]
  search_domains: [corp.ourcompany.example]
  records:
    - printer.lan A 10.0.0.30
  cache_size: 32MiB

# The proxy sees the whole address of a plain HTTP page, where DNS sees the name.
proxy:
  listen: ["10.0.0.2:3128"]
  connect_ports: [443, 8443]
  # Private hosts that any client of the proxy may reach, such as an intranet.
  allow_destinations: []

pages:
  listen: ["10.0.0.2:80"]

admin:
  listen: ["127.0.0.1:8053"]       # /metrics and /healthz

# Giving lists replaces the default feeds, so the two are repeated here.
lists:
  - name: phishdestroy
    source: https://raw.githubusercontent.com/phishdestroy/destroylist/main/rootlist/formats/primary_active/domains.txt
    category: phishing
    refresh: 30m
  - name: cert-polska
    source: https://hole.cert.pl/domains/v2/domains.txt
    category: phishing
    refresh: 5m
  # Fresh but unvetted reports, so they only warn.
  - name: tweetfeed
    source: https://raw.githubusercontent.com/0xDanielLopez/TweetFeed/master/blocklists/domains.txt
    category: phishing
    action: warn
  # What staff have reported, in a file beside this one.
  # - name: reported
  #   source: reported.txt
  #   category: phishing
  # A paid feed, with its key kept out of this file.
  # - name: vendor
  #   source: https://feeds.vendor.example/phishing.txt
  #   headers: ["Authorization: Bearer ${file:/etc/phishguard/vendor.key}"]
  #   category: phishing

# Flag lookalikes of the company, its bank and its suppliers.
protect:
  - name: ourcompany.example
    also: [ourcompany-mail.example]   # ours too, so no lookalike
  - ourbank.example

policies:
  - name: default
    # mode: monitor                # for a first week: log verdicts, stop nothing
    allow: [partner.example]
    block: [zip, mov]              # top-level domains that pass for file names

  # Those who make payments get more warnings.
  - name: finance
    warn_at: 0.5%
    continue_for: 10m

  # Where nobody reads a warning, there is nothing to click through.
  - name: unattended
    warn_at: off
    continue_for: off

  # Guests keep their own secure DNS, and are only stopped from the worst.
  - name: guest
    lists: [phishdestroy, cert-polska]
    warn_at: off
    stop_bypass: false

  - name: finance-after-hours
    extends: finance
    continue_for: off              # nobody is there to ask

networks:
  - name: finance
    clients: [10.0.10.0/24]
    policy: finance
    schedule:
      - {days: [mon-fri], from: "19:00", to: "07:00", policy: finance-after-hours}
      - {days: [weekend], policy: finance-after-hours}
  - name: servers
    clients: [10.0.5.0/24]
    policy: unattended
  - name: guests
    clients: [192.168.20.0/24]
    policy: guest

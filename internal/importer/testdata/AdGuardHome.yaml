http:
  pprof: {port: 6060, enabled: false}
  address: 0.0.0.0:3000
users:
  - name: admin
    password: not-a-real-hash
dns:
  bind_hosts: [192.168.1.2]
  port: 53
  ratelimit: 20
  upstream_dns:
    - '# the main ones'
    - https://dns.example/dns-query
    - h3://192.0.2.53/dns-query
    - sdns://AAAAsecret
    - '[/lan/home.example/]192.168.1.1'
    - '[/public.home.example/]#'
  fallback_dns: [tls://192.0.2.54]
  bootstrap_dns: [192.0.2.55]
  use_private_ptr_resolvers: true
  local_ptr_upstreams: [192.168.1.1]
  allowed_clients: []
tls:
  enabled: false
  port_https: 443
filters:
  - {enabled: true, url: 'https://lists.example/ads.txt', name: Ads & trackers, id: 1}
  - {enabled: false, url: 'https://lists.example/old.txt', name: Old list, id: 2}
whitelist_filters:
  - {enabled: true, url: 'https://lists.example/fine.txt', name: Fine sites, id: 3}
user_rules:
  - '! mine'
  - '||blocked.example^'
  - '@@||fine.blocked.example^'
  - '@@||partner.example^'
  - '||ads.partner.example^'
  - '||never.partner.example^$important'
  - '||games.example^$client=''Kid tablet''|192.168.1.77'
  - 0.0.0.0 exact.example
  - plain.example
  - /^track[0-9]+\.example$/
  - 192.168.1.6 printer.lan
  - '||wiki.example^$dnsrewrite=192.168.1.7'
  - '||typed.example^$dnstype=AAAA'
  - ''
dhcp:
  enabled: false
  interface_name: eth0
filtering:
  blocking_mode: null_ip
  filters_update_interval: 24
  filtering_enabled: true
  protection_enabled: true
  parental_enabled: true
  rewrites:
    - {domain: nas.lan, answer: 192.168.1.5}
    - {domain: '*.apps.lan', answer: nas.lan}
    - {domain: retired.lan, answer: 192.168.1.9, enabled: false}
clients:
  persistent:
    - name: Kid tablet
      ids: [192.168.1.50, '02:00:00:00:00:01', tablet]
      use_global_settings: true
      filtering_enabled: false
      blocked_services: {schedule: {time_zone: Local}, ids: [video]}
    - name: Work laptop
      ids: [192.168.1.60]
      use_global_settings: false
      filtering_enabled: false
schema_version: 29

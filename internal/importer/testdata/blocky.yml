upstreams:
  groups:
    default:
      - 192.0.2.53
      - tcp-tls:dns.example:853
      - https://dns.example/dns-query
    laptop*: [192.0.2.99]
bootstrapDns:
  - tcp+udp:192.0.2.55
  - {upstream: 'https://dns.example/dns-query', ips: [192.0.2.56]}
customDNS:
  mapping:
    printer.lan: 192.168.1.6,fd00::6
  zone: |
    $ORIGIN home.example.
    www 3600 A 192.168.1.7
conditional:
  mapping:
    fritz.box: 192.168.1.1,192.168.1.3
clientLookup:
  upstream: 192.168.1.1
  clients:
    kid-tablet: [192.168.1.50]
blocking:
  denylists:
    ads:
      - https://lists.example/ads.txt
      - |
        # inline
        exact.example
        *.blocked.example
    games:
      - |
        games.example
  allowlists:
    ads:
      - |
        fine.blocked.example
        /^ok[0-9]\./
    walled: [only-these.txt]
  clientGroupsBlock:
    default: [ads]
    kid*: [ads, games]
    192.168.20.0/24: []
    unknown-host: [games]
  blockType: zeroIp
  loading:
    refreshPeriod: 12h
ports:
  dns: 192.168.1.2:53,[fd00::2]:53
  http: 4000
redis:
  password: not-a-real-password

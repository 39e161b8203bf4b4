# Prometheus alert rules for a scrape job named "phishguard".
groups:
  - name: phishguard
    rules:
      - alert: PhishguardDown
        expr: up{job="phishguard"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer."}
      - alert: PhishguardDNSFailing
        expr: sum by (instance) (rate(phishguard_dns_queries_total{outcome=~"failed|overloaded"}[5m])) / sum by (instance) (rate(phishguard_dns_queries_total[5m])) > 0.1
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Over a tenth of the queries to {{ $labels.instance }} fail. Check its upstreams."}
      - alert: PhishguardIncident
        expr: phishguard_incidents_open > 0
        labels: {severity: critical}
        annotations: {summary: "Devices reached a site before a feed listed it. See the inbox of {{ $labels.instance }}."}
      - alert: PhishguardContinued
        expr: increase(phishguard_continues_total[10m]) > 0
        labels: {severity: info}
        annotations: {summary: "Someone continued past a warning on {{ $labels.instance }}."}
      - alert: PhishguardListUnhealthy
        expr: phishguard_list_healthy == 0
        for: 3h
        labels: {severity: warning}
        annotations: {summary: "The list {{ $labels.list }} on {{ $labels.instance }} is not being refreshed."}
      - alert: PhishguardHealthWarning
        expr: phishguard_health_warnings > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Run phishguard status on {{ $labels.instance }}."}
      - alert: PhishguardLongPause
        expr: phishguard_overrides{action="pause"} > 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "Filtering on {{ $labels.instance }} has been paused for an hour."}
      - alert: PhishguardConfigDrift
        expr: count by (job) (count by (job, rules) (phishguard_config_info)) > 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "The gateways run different lists, policies or networks."}
      - alert: PhishguardFleetStoreDown
        expr: phishguard_fleet_store_down == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot reach its store, so changes do not spread."}
      - alert: PhishguardAlertsLost
        expr: increase(phishguard_alerts_total{result=~"failed|dropped"}[1h]) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} could not deliver some alerts."}
      - alert: PhishguardModelOld
        expr: phishguard_model_age_seconds > 365 * 86400
        labels: {severity: info}
        annotations: {summary: "The model on {{ $labels.instance }} is over a year old. Upgrade, or train one."}

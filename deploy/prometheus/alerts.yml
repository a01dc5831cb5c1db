# Every gateway reports the same gauges, hence `max`. A counter appears with its first count, which `increase` misses,
# hence `unless … offset` where one count matters.
groups:
  - name: sideband-services
    rules:
      - record: sideband:containers_up
        expr: count by (component) (up{job="sideband"} == 1)
      - alert: SidebandServiceDown
        # A stopped container leaves DNS, and so has no `up` at all.
        expr: |
          absent(sideband:containers_up{component="gateway"})
          or absent(sideband:containers_up{component="router"})
          or absent(sideband:containers_up{component="summarizer"})
          or absent(sideband:containers_up{component="encoder"})
          or absent(sideband:containers_up{component="indexer"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.component }} is running.
      - alert: SidebandMailStalled
        expr: max by (service) (sideband_lag_records{service=~"router|gateway"}) > 100
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.service }} is {{ $value }} records behind, so mail is late.
      - alert: SidebandServiceBehind
        expr: max by (service) (sideband_lag_records{service!~"router|gateway"}) > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.service }} is {{ $value }} records behind.
      - alert: SidebandGatewayErrors
        expr: |
          sum(rate(sideband_http_requests_total{status=~"5..", route=~"/v1/.*"}[5m]))
          / sum(rate(sideband_http_requests_total{route=~"/v1/.*"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail. Look at Kafka and Postgres first."
      - alert: SidebandTasksRestarting
        expr: sum by (service) (increase(sideband_task_restarts_total[10m])) > 5
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.service }} keeps failing and starting again. Its log has the cause.
      - alert: SidebandDeadLetters
        expr: |
          sum by (component) (
            increase(sideband_dead_letters_total[15m]) > 0
            or (sideband_dead_letters_total > 0 unless sideband_dead_letters_total offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.component }} has set aside records that it cannot read.
      - alert: SidebandMemberFlooding
        expr: sum(rate(sideband_commands_total{verdict="summed"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A member floods the router with commands that are refused.
      - alert: SidebandSummaryModelFailing
        expr: |
          sum(rate(sideband_summary_model_total{outcome="failed"}[10m]))
          / sum(rate(sideband_summary_model_total[10m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The model that words statuses mostly fails, so rules word them.

  - name: sideband-teams
    rules:
      - alert: SidebandDeadlock
        expr: max(sideband_deadlocks) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Agents wait for each other in a circle. `sideband waits` shows who.
      - alert: SidebandAgentsStuck
        expr: max(sideband_agents{presence="stuck"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Agents that are stuck: {{ $value }}."
      - alert: SidebandCriticalAlertOpen
        expr: max(sideband_open_alerts{severity="critical"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A team has left a critical alert unresolved.

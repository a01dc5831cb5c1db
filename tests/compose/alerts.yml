# For `promtool test rules`: the rules whose working is not plain from their text.
rule_files: [../../deploy/prometheus/alerts.yml]

tests:
  - name: a service is down only when none of its containers answers
    interval: 1m
    input_series:
      - {series: 'up{job="sideband", component="gateway", instance="a"}', values: 1x10}
      - {series: 'up{job="sideband", component="gateway", instance="b"}', values: 0x10}
      - {series: 'up{job="sideband", component="router"}', values: 1 1 stale}
      - {series: 'up{job="sideband", component="summarizer"}', values: 1x10}
      - {series: 'up{job="sideband", component="encoder"}', values: 0x10}
      - {series: 'up{job="sideband", component="indexer"}', values: 1x10}
    alert_rule_test:
      - alertname: SidebandServiceDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {component: router, severity: critical}
            exp_annotations: {summary: No router is running.}
          - exp_labels: {component: encoder, severity: critical}
            exp_annotations: {summary: No encoder is running.}

  - name: the very first dead letter alerts, for a while
    interval: 1m
    input_series:
      - {series: 'sideband_dead_letters_total{component="router"}', values: _x20 1x40}
    alert_rule_test:
      - alertname: SidebandDeadLetters
        eval_time: 25m
        exp_alerts:
          - exp_labels: {component: router, severity: warning}
            exp_annotations: {summary: The router has set aside records that it cannot read.}
      - alertname: SidebandDeadLetters
        eval_time: 50m

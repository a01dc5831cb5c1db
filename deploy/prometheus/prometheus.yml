# For a Prometheus on the Compose network, where a service's name resolves to each of its containers.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: sideband
    dns_sd_configs:
      - names: [gateway, router, summarizer, encoder, indexer]
        type: A
        port: 7420
    relabel_configs:
      # Not `service`, which some of the metrics have themselves.
      - source_labels: [__meta_dns_name]
        target_label: component

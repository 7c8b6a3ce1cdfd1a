# A Prometheus that stores nothing itself, and answers PromQL from rrdfs.
# See docs/prometheus.md.
global:
  evaluation_interval: 1m

remote_read:
  - url: http://127.0.0.1:9180/api/v1/read
    read_recent: true
    filter_external_labels: false
    # If the listener has a token_file:
    # authorization: {credentials_file: /etc/rrdfs.token}

rule_files: [prometheus-rules.yml]

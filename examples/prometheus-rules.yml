# An alerting rule over rrdfs's series, for examples/prometheus.yml.
groups:
  - name: rrdfs
    rules:
      - alert: HighLoad
        expr: rrdfs_value{path=~".*/load"} > 8
        for: 5m

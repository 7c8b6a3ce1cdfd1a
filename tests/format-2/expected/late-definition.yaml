step: 10s
sources:
  - {name: v, type: gauge, heartbeat: 1m}
archives:
  - {cf: average, resolution: 10s, keep: 2000s, xff: 0.5}
  - {cf: max, resolution: 1m, keep: 40m, xff: 0.5}
samples: 1KiB
mode: disk
old: replace

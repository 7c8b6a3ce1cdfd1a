step: 10s
sources:
  - {name: gauge, type: gauge, heartbeat: 1m, min: -50, max: 50}
  - {name: counter, type: counter, heartbeat: auto}
  - {name: derive, type: derive, heartbeat: auto}
  - {name: dcounter, type: dcounter, heartbeat: auto}
  - {name: dderive, type: dderive, heartbeat: auto}
  - {name: absolute, type: absolute, heartbeat: auto}
  - {name: compute, type: compute, formula: "gauge,derive,+"}
archives:
  - {cf: average, resolution: 10s, keep: 2m, xff: 0.5}
  - {cf: min, resolution: 30s, keep: 2m, xff: 0.5}
  - {cf: max, resolution: 30s, keep: 2m, xff: 0.1}
  - {cf: last, resolution: 1m, keep: 3m, xff: 0.5}
samples: 4KiB
mode: disk
unit: "°C"
labels: {env: prod}

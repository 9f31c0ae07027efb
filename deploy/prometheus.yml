global:
  scrape_interval: 10s
  evaluation_interval: 30s

rule_files:
  - prometheus-rules.yml

scrape_configs:
  # Compose's DNS gives one address for each replica.
  - job_name: ingest
    dns_sd_configs:
      - { names: [ingest], type: A, port: 8000 }
  - job_name: seismic
    dns_sd_configs:
      - { names: [seismic], type: A, port: 8000 }

  - job_name: predictor
    static_configs:
      - targets: ["predictor:8000"]
  - job_name: api
    static_configs:
      - targets: ["api:8000"]

  # Found by DNS too, so that it is absent rather than down while its profile is off.
  - job_name: demo
    dns_sd_configs:
      - { names: [demo], type: A, port: 8000 }

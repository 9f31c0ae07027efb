# docs/operations.md has a section for each alert. The demo's job raises none.
# Every API replica reports on the whole pipeline, hence `max` and `min` rather than `sum`.
groups:
  - name: ripplecast
    rules:
      - alert: RipplecastServiceDown
        # A stopped container leaves Compose's DNS, and then its job has no target at all.
        expr: |
          min by (job) (up{job=~"ingest|seismic|predictor|api"}) == 0
          or absent(up{job="ingest"}) or absent(up{job="seismic"})
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.job }} is not answering."

      - alert: RipplecastStorageDown
        expr: min(ripplecast_storage_up{job!="demo"}) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The API cannot read the log or the store.

      - alert: RipplecastWorkerRetrying
        expr: sum by (service) (rate(ripplecast_worker_retries_total{job!="demo"}[1m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.service }} keeps beginning its work again."

      - alert: RipplecastWorkerStalled
        expr: |
          max by (service) (ripplecast_lag_records{job!="demo"}) > 0
          unless sum by (service) (rate(ripplecast_worker_seconds_count{job!="demo"}[2m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.service }} has a backlog and finishes no batch."

      - alert: RipplecastLagGrowing
        # A record holds one event or thousands, so no fixed number of them is too many.
        expr: |
          max by (service) (min_over_time(ripplecast_lag_records{job!="demo"}[5m]))
          > max by (service) (max_over_time(ripplecast_lag_records{job!="demo"}[5m] offset 10m))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.service }} is falling further behind."

      - alert: RipplecastClockBehind
        expr: max(time() - ripplecast_clock_seconds{job!="demo"} and ripplecast_live == 1) > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The clock of a live stream is over 5 minutes behind.

      - alert: RipplecastNoEvents
        expr: max(increase(ripplecast_events_total{job!="demo"}[10m]) and ripplecast_live == 1) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A live stream has had no event for 15 minutes.

      - alert: RipplecastGap
        expr: max(increase(ripplecast_gaps_total{job!="demo"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: The log lost records before they were read.

      - alert: RipplecastRejects
        expr: |
          max(rate(ripplecast_rejected_total{job!="demo"}[5m])
            / (rate(ripplecast_rejected_total[5m]) + rate(ripplecast_events_total[5m]))) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of the input is rejected.

      - alert: RipplecastEventsTooLate
        expr: |
          max(rate(ripplecast_too_late_for_cascades_total{job!="demo"}[5m])
            / rate(ripplecast_events_total[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of events are older than the retention of cascades.

      - alert: RipplecastApiErrors
        # Probes and scrapes would drown the requests of a quiet service.
        expr: |
          sum(rate(ripplecast_http_request_seconds_count{job="api", route!~"/metrics|/healthz|/readyz", status=~"5..|429"}[5m]))
          / sum(rate(ripplecast_http_request_seconds_count{job="api", route!~"/metrics|/healthz|/readyz"}[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of requests fail or are turned away.

      - alert: RipplecastApiSlow
        expr: |
          histogram_quantile(0.99, sum by (le) (
            rate(ripplecast_http_request_seconds_bucket{job="api", method="GET", route!~"/metrics|/healthz|/readyz"}[5m])
          )) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 1% of reads take more than a second.

      - alert: RipplecastTrainingFailed
        # The first failure creates its series at 1, which `increase` does not see.
        expr: |
          sum by (model) (
            increase(ripplecast_trainings_total{job!="demo", outcome="failed"}[1h]) > 0
            or ripplecast_trainings_total{job!="demo", outcome="failed"} > 0 unless ripplecast_trainings_total offset 1h
          )
        labels: { severity: warning }
        annotations:
          summary: "A training of {{ $labels.model }} has failed in the last hour."

      - alert: RipplecastIntervalsTooNarrow
        expr: max by (age) (ripplecast_cascades_coverage{job!="demo"}) < 0.6
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: "At an age of {{ $labels.age }} s, the 80% interval covers under 60% of final sizes."

      - alert: RipplecastDeliveryFailing
        # The longest wait between attempts is 5 minutes.
        expr: |
          sum by (destination) (increase(ripplecast_alert_deliveries_total{job!="demo", outcome="retried"}[6m])) > 0
          unless sum by (destination) (increase(ripplecast_alert_deliveries_total{job!="demo", outcome="delivered"}[6m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Cascade alerts are not reaching {{ $labels.destination }}."

      - alert: RipplecastAlertsDropped
        expr: |
          sum by (destination) (increase(ripplecast_alert_deliveries_total{job!="demo", outcome=~"refused|expired"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Some cascade alerts will never reach {{ $labels.destination }}."

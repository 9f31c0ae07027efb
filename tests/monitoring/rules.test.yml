# For `promtool test rules`. Samples are a minute apart. Each alert is shown quiet, and then firing.
rule_files: [../../deploy/prometheus-rules.yml]
evaluation_interval: 1m

tests:
  - name: a service is down when it stops answering or leaves DNS, but not while it restarts
    interval: 1m
    input_series:
      - { series: 'up{job="api"}', values: 1 0 0 1x7 0x10 }
      - { series: 'up{job="predictor"}', values: 1x20 }
      - { series: 'up{job="seismic"}', values: 1x20 }
      - { series: 'up{job="ingest"}', values: 1x10 stale }
      - { series: 'up{job="demo"}', values: 0x20 }
    alert_rule_test:
      - { alertname: RipplecastServiceDown, eval_time: 2m }
      - { alertname: RipplecastServiceDown, eval_time: 10m }
      - alertname: RipplecastServiceDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, job: api }
            exp_annotations: { summary: api is not answering. }
          - exp_labels: { severity: critical, job: ingest }
            exp_annotations: { summary: ingest is not answering. }

  - name: a lasting outage of storage, and not a short one or the demo's
    interval: 1m
    input_series:
      - { series: 'ripplecast_storage_up{job="api"}', values: 1 1 0 1 1 0x5 }
      - { series: 'ripplecast_storage_up{job="demo"}', values: 0x10 }
    alert_rule_test:
      - { alertname: RipplecastStorageDown, eval_time: 2m }
      - alertname: RipplecastStorageDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: The API cannot read the log or the store. }

  - name: steady retries, and not those of one rebalance
    interval: 10s
    input_series:
      - { series: 'ripplecast_worker_retries_total{job="ingest", service="ingest"}', values: 1x30 4x90 }
      - { series: 'ripplecast_worker_retries_total{job="seismic", service="seismic"}', values: 0x60 5+5x60 }
    alert_rule_test:
      - { alertname: RipplecastWorkerRetrying, eval_time: 6m }
      - alertname: RipplecastWorkerRetrying
        eval_time: 18m
        exp_alerts:
          - exp_labels: { severity: critical, service: seismic }
            exp_annotations: { summary: seismic keeps beginning its work again. }

  - name: a worker with a backlog is stalled, and an idle one is not
    interval: 30s
    input_series:
      - { series: 'ripplecast_lag_records{job="api", service="ingest"}', values: 7x40 }
      - { series: 'ripplecast_worker_seconds_count{job="ingest", service="ingest"}', values: 0+9x20 180x20 }
      - { series: 'ripplecast_lag_records{job="api", service="seismic"}', values: 0x40 }
      - { series: 'ripplecast_worker_seconds_count{job="seismic", service="seismic"}', values: 5x40 }
    alert_rule_test:
      - { alertname: RipplecastWorkerStalled, eval_time: 10m }
      - alertname: RipplecastWorkerStalled
        eval_time: 19m
        exp_alerts:
          - exp_labels: { severity: critical, service: ingest }
            exp_annotations: { summary: ingest has a backlog and finishes no batch. }

  - name: a backlog that grows, and not a large one that drains
    interval: 1m
    input_series:
      - { series: 'ripplecast_lag_records{job="api", service="ingest"}', values: 0x20 900000-10000x40 }
      - { series: 'ripplecast_lag_records{job="api", service="seismic"}', values: 3x25 10+10x35 }
    alert_rule_test:
      - { alertname: RipplecastLagGrowing, eval_time: 29m }
      - { alertname: RipplecastLagGrowing, eval_time: 42m }
      - alertname: RipplecastLagGrowing
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: warning, service: seismic }
            exp_annotations: { summary: seismic is falling further behind. }

  - name: a live stream whose clock and events stop
    interval: 1m
    input_series:
      - { series: 'ripplecast_live{job="api"}', values: 1x50 }
      - { series: 'ripplecast_clock_seconds{job="api"}', values: 0+60x20 1200x30 }
      - { series: 'ripplecast_events_total{job="api"}', values: 0+5x20 100x30 }
    alert_rule_test:
      - { alertname: RipplecastClockBehind, eval_time: 25m }
      - { alertname: RipplecastNoEvents, eval_time: 30m }
      - alertname: RipplecastClockBehind
        eval_time: 32m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: The clock of a live stream is over 5 minutes behind. }
      - alertname: RipplecastNoEvents
        eval_time: 36m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: A live stream has had no event for 15 minutes. }

  - name: an archive may be old and at rest
    interval: 1m
    input_series:
      - { series: 'ripplecast_live{job="api"}', values: 0x40 }
      - { series: 'ripplecast_clock_seconds{job="api"}', values: 0x40 }
      - { series: 'ripplecast_events_total{job="api"}', values: 100x40 }
      - { series: 'ripplecast_rejected_total{job="api"}', values: 100x40 }
    alert_rule_test:
      - { alertname: RipplecastClockBehind, eval_time: 40m }
      - { alertname: RipplecastNoEvents, eval_time: 40m }
      - { alertname: RipplecastRejects, eval_time: 40m }

  - name: a new gap is reported for an hour, and an old one is not
    interval: 1m
    input_series:
      - { series: 'ripplecast_gaps_total{job="api"}', values: 1x10 2x70 }
    alert_rule_test:
      - { alertname: RipplecastGap, eval_time: 10m }
      - alertname: RipplecastGap
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: The log lost records before they were read. }
      - { alertname: RipplecastGap, eval_time: 75m }

  - name: rejected and late events count as a share of the input
    interval: 1m
    input_series:
      - { series: 'ripplecast_events_total{job="api"}', values: 0+1000x40 }
      - { series: 'ripplecast_rejected_total{job="api"}', values: 0+40x20 900+100x20 }
      - { series: 'ripplecast_too_late_for_cascades_total{job="api"}', values: 0+40x20 900+100x20 }
    alert_rule_test:
      - { alertname: RipplecastRejects, eval_time: 20m }
      - { alertname: RipplecastEventsTooLate, eval_time: 20m }
      - alertname: RipplecastRejects
        eval_time: 38m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: Over 5% of the input is rejected. }
      - alertname: RipplecastEventsTooLate
        eval_time: 38m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: Over 5% of events are older than the retention of cascades. }

  - name: the service's errors count, and neither a client's mistakes nor probes do
    interval: 1m
    input_series:
      - { series: 'ripplecast_http_request_seconds_count{job="api", route="/readyz", status="200"}', values: 0+900x40 }
      - { series: 'ripplecast_http_request_seconds_count{job="api", route="other", status="404"}', values: 0+10x40 }
      - { series: 'ripplecast_http_request_seconds_count{job="api", route="/events", status="503"}', values: 0x20 2+2x20 }
    alert_rule_test:
      - { alertname: RipplecastApiErrors, eval_time: 20m }
      - alertname: RipplecastApiErrors
        eval_time: 38m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: Over 5% of requests fail or are turned away. }

  - name: slow reads count, and a POST that waits does not
    interval: 1m
    input_series:
      - { series: 'ripplecast_http_request_seconds_bucket{job="api", method="GET", le="1.0"}', values: 0+100x20 2090+90x20 }
      - { series: 'ripplecast_http_request_seconds_bucket{job="api", method="GET", le="2.5"}', values: 0+100x41 }
      - { series: 'ripplecast_http_request_seconds_bucket{job="api", method="GET", le="+Inf"}', values: 0+100x41 }
      - { series: 'ripplecast_http_request_seconds_bucket{job="api", method="POST", le="1.0"}', values: 0x41 }
      - { series: 'ripplecast_http_request_seconds_bucket{job="api", method="POST", le="2.5"}', values: 0+100x41 }
      - { series: 'ripplecast_http_request_seconds_bucket{job="api", method="POST", le="+Inf"}', values: 0+100x41 }
    alert_rule_test:
      - { alertname: RipplecastApiSlow, eval_time: 20m }
      - alertname: RipplecastApiSlow
        eval_time: 38m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: Over 1% of reads take more than a second. }

  - name: the first failed training is reported, and so is a later one
    interval: 1m
    input_series:
      - { series: 'ripplecast_trainings_total{job="predictor", model="habit", outcome="failed"}', values: _x10 1x80 2x10 }
      - { series: 'ripplecast_trainings_total{job="predictor", model="habit", outcome="published"}', values: 0+1x100 }
      - { series: 'ripplecast_trainings_total{job="seismic", model="learned", outcome="failed"}', values: 0x100 }
    alert_rule_test:
      - { alertname: RipplecastTrainingFailed, eval_time: 5m }
      - alertname: RipplecastTrainingFailed
        eval_time: 12m
        exp_alerts: &habit_failed
          - exp_labels: { severity: warning, model: habit }
            exp_annotations: { summary: A training of habit has failed in the last hour. }
      - { alertname: RipplecastTrainingFailed, eval_time: 80m }
      - { alertname: RipplecastTrainingFailed, eval_time: 95m, exp_alerts: *habit_failed }

  - name: coverage must stay low for hours
    interval: 4m
    input_series:
      - { series: 'ripplecast_cascades_coverage{job="api", age="600"}', values: 0.5x100 }
      - { series: 'ripplecast_cascades_coverage{job="api", age="3600"}', values: 0.75x100 }
    alert_rule_test:
      - { alertname: RipplecastIntervalsTooNarrow, eval_time: 5h }
      - alertname: RipplecastIntervalsTooNarrow
        eval_time: 6h10m
        exp_alerts:
          - exp_labels: { severity: warning, age: "600" }
            exp_annotations: { summary: "At an age of 600 s, the 80% interval covers under 60% of final sizes." }

  - name: a webhook that takes nothing is failing, and one that needs retries is not
    interval: 1m
    input_series:
      - { series: 'ripplecast_alert_deliveries_total{destination="desk", outcome="retried"}', values: 0+1x4 9x4 10x4 11x4 12x4 13x4 }
      - { series: 'ripplecast_alert_deliveries_total{destination="desk", outcome="delivered"}', values: 0x30 }
      - { series: 'ripplecast_alert_deliveries_total{destination="desk", outcome="expired"}', values: 0x25 1x5 }
      - { series: 'ripplecast_alert_deliveries_total{destination="busy", outcome="retried"}', values: 0+1x30 }
      - { series: 'ripplecast_alert_deliveries_total{destination="busy", outcome="delivered"}', values: 0+1x30 }
    alert_rule_test:
      - { alertname: RipplecastDeliveryFailing, eval_time: 8m }
      - alertname: RipplecastDeliveryFailing
        eval_time: 23m
        exp_alerts:
          - exp_labels: { severity: warning, destination: desk }
            exp_annotations: { summary: Cascade alerts are not reaching desk. }
      - { alertname: RipplecastAlertsDropped, eval_time: 23m }
      - alertname: RipplecastAlertsDropped
        eval_time: 28m
        exp_alerts:
          - exp_labels: { severity: warning, destination: desk }
            exp_annotations: { summary: Some cascade alerts will never reach desk. }

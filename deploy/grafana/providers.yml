apiVersion: 1

providers:
  - name: ripplecast
    type: file
    allowUiUpdates: false
    options:
      path: /etc/grafana/dashboards

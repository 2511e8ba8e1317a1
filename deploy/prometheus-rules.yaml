# Alert rules for Prometheus. List this file under rule_files, and name the job of your hubs reach-hub.
groups:
  - name: agent-reach
    rules:
      - alert: ReachHubDown
        expr: up{job="reach-hub"} == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: The hub at {{ $labels.instance }} does not answer. Calls go on, but without any hub nobody can join.
      - alert: ReachHubsApart
        expr: reach_directory_hubs{state="lost"} > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The hub at {{ $labels.instance }} has lost another hub. `reach status` shows which.
      - alert: ReachAlertStands
        expr: max by (kind) (reach_alerts) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A hub has raised {{ $labels.kind }}. `reach alerts` says where.
      - alert: ReachAgentWithoutHub
        expr: reach_hub_joined == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is joined to no hub."
      - alert: ReachCallsFailing
        expr: |
          sum by (capability) (rate(reach_calls_total{outcome!~"ok|CANCELLED"}[5m]))
            / sum by (capability) (rate(reach_calls_total[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Over 5% of the calls to {{ $labels.capability }} fail. `reach trace --failed` lists them.
      - alert: ReachQueueStands
        expr: min_over_time(reach_runs_queued[5m]) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Calls to {{ $labels.capability }} always wait at {{ $labels.instance }}. Add providers, or raise its concurrency.
      - alert: ReachBreakerOpen
        expr: reach_breakers_open > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has stopped calling a provider. `reach route inspect` shows which."
      - alert: ReachDeadLetter
        expr: increase(reach_task_states_total{state="dead"}[15m]) > 0
        labels: { severity: critical }
        annotations:
          summary: A task at {{ $labels.instance }} is a dead letter. `reach tasks list --state dead` shows it.
      - alert: ReachTurningAway
        expr: rate(reach_refusals_total[5m]) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps turning things away at the bound \"{{ $labels.bound }}\"."

# SLOs over all replicas. Events are added up first and divided last: the mean of the replicas' own budgets would
# give an idle replica the weight of a busy one.
groups:
  - name: toxiagent
    rules:
      - record: slo:toxiagent_allowed:ratio
        expr: 1 - max by (slo) (toxiagent_slo_objective_ratio)
      - record: slo:toxiagent_burn:rate5m
        expr: |
          sum by (slo) (rate(toxiagent_slo_events_total{result="bad"}[5m]))
            / (sum by (slo) (rate(toxiagent_slo_events_total[5m])) > 0) / slo:toxiagent_allowed:ratio
      - record: slo:toxiagent_burn:rate30m
        expr: |
          sum by (slo) (rate(toxiagent_slo_events_total{result="bad"}[30m]))
            / (sum by (slo) (rate(toxiagent_slo_events_total[30m])) > 0) / slo:toxiagent_allowed:ratio
      - record: slo:toxiagent_burn:rate1h
        expr: |
          sum by (slo) (rate(toxiagent_slo_events_total{result="bad"}[1h]))
            / (sum by (slo) (rate(toxiagent_slo_events_total[1h])) > 0) / slo:toxiagent_allowed:ratio
      - record: slo:toxiagent_burn:rate6h
        expr: |
          sum by (slo) (rate(toxiagent_slo_events_total{result="bad"}[6h]))
            / (sum by (slo) (rate(toxiagent_slo_events_total[6h])) > 0) / slo:toxiagent_allowed:ratio
      # Over an hour, the default `window` of an SLO.
      - record: slo:toxiagent_budget_remaining:ratio1h
        expr: 1 - slo:toxiagent_burn:rate1h

      # A burn rate cannot show this in time: at an objective of 0.9, a total outage burns at only 10.
      - alert: ToxiagentOutage
        expr: |
          sum by (slo) (increase(toxiagent_slo_events_total{result="bad"}[3m])) >= 3
            and sum by (slo) (rate(toxiagent_slo_events_total{result="bad"}[3m]))
              / sum by (slo) (rate(toxiagent_slo_events_total[3m])) > 0.8
        labels: {severity: critical}
        annotations: {summary: "over 80% of the events of {{ $labels.slo }} are bad"}
      # The short window ends an alert soon after the burning has.
      - alert: ToxiagentFastBurn
        expr: slo:toxiagent_burn:rate1h > 14.4 and slo:toxiagent_burn:rate5m > 14.4
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.slo }} is spending its error budget over 14.4 times too fast"}
      - alert: ToxiagentSlowBurn
        expr: slo:toxiagent_burn:rate6h > 6 and slo:toxiagent_burn:rate30m > 6
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.slo }} is spending its error budget over 6 times too fast"}
      - alert: ToxiagentStoreDown
        expr: toxiagent_store_up == 0
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} shares no toggles or usage limits"}
      - alert: ToxiagentBudgetSpent
        expr: max by (slo) (toxiagent_slo_status{status="exhausted"}) == 1
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.slo }} has spent its error budget"}
      # A target is ours if its job says so, or if it has lately had our metrics.
      - alert: ToxiagentDown
        expr: |
          up{job=~".*toxiagent.*"} == 0
            or (up == 0 and on (job, instance) last_over_time(toxiagent_build_info[1d]))
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} is down, and so is the traffic through it"}
      - alert: ToxiagentChaosLeftOn
        expr: max by (proxy) (toxiagent_toxic_enabled and on (job, instance) toxiagent_chaos_enabled == 1) == 1
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.proxy }} has had a toxic on for an hour"}
      - alert: ToxiagentConfigRefused
        expr: toxiagent_config_reload_ok == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has refused its config, and would not start with it"}

rule_files: [rules.yml]
tests:
  - name: a busy replica outweighs an idle one, so 5 bad in 1000 leave half of the budget
    interval: 1m
    input_series:
      - {series: 'toxiagent_slo_events_total{slo="chat",instance="busy",result="good"}', values: 0+990x90}
      - {series: 'toxiagent_slo_events_total{slo="chat",instance="busy",result="bad"}', values: 0x90}
      - {series: 'toxiagent_slo_objective_ratio{slo="chat",instance="busy"}', values: 0.99x90}
      - {series: 'toxiagent_slo_events_total{slo="chat",instance="idle",result="good"}', values: 0+5x90}
      - {series: 'toxiagent_slo_events_total{slo="chat",instance="idle",result="bad"}', values: 0+5x90}
      - {series: 'toxiagent_slo_objective_ratio{slo="chat",instance="idle"}', values: 0.99x90}
    promql_expr_test:
      - expr: round(slo:toxiagent_budget_remaining:ratio1h * 1000)
        eval_time: 80m
        exp_samples: [{labels: '{slo="chat"}', value: 500}]
    alert_rule_test:
      - {alertname: ToxiagentFastBurn, eval_time: 80m}
      - {alertname: ToxiagentSlowBurn, eval_time: 80m}

  - name: an outage alerts, and the fast alert ends soon after it
    interval: 1m
    input_series:
      - {series: 'toxiagent_slo_events_total{slo="chat",instance="a",result="good"}', values: 0+50x90}
      - {series: 'toxiagent_slo_events_total{slo="chat",instance="a",result="bad"}', values: 0+50x60 3000x30}
      - {series: 'toxiagent_slo_objective_ratio{slo="chat",instance="a"}', values: 0.99x90}
      - {series: 'toxiagent_store_up{instance="a"}', values: 0x90}
    alert_rule_test:
      - alertname: ToxiagentFastBurn
        eval_time: 50m
        exp_alerts:
          - exp_labels: {slo: chat, severity: critical}
            exp_annotations: {summary: chat is spending its error budget over 14.4 times too fast}
      - {alertname: ToxiagentFastBurn, eval_time: 70m}
      - alertname: ToxiagentSlowBurn
        eval_time: 70m
        exp_alerts:
          - exp_labels: {slo: chat, severity: warning}
            exp_annotations: {summary: chat is spending its error budget over 6 times too fast}
      - alertname: ToxiagentStoreDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: a shares no toggles or usage limits}

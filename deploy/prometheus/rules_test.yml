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

  - name: a total outage after a healthy hour alerts within five minutes at an objective of 0.9
    interval: 1m
    input_series:
      - {series: 'toxiagent_slo_events_total{slo="chat",result="good"}', values: 0+30x60 1800x20}
      - {series: 'toxiagent_slo_events_total{slo="chat",result="bad"}', values: 0x60 30+30x20}
      - {series: 'toxiagent_slo_objective_ratio{slo="chat"}', values: 0.9x80}
    alert_rule_test: &outage
      - {alertname: ToxiagentOutage, eval_time: 60m}
      - alertname: ToxiagentOutage
        eval_time: 64m
        exp_alerts:
          - exp_labels: {slo: chat, severity: critical}
            exp_annotations: {summary: over 80% of the events of chat are bad}

  - name: a total outage after a healthy hour alerts within five minutes at an objective of 0.95
    interval: 1m
    input_series:
      - {series: 'toxiagent_slo_events_total{slo="chat",result="good"}', values: 0+30x60 1800x20}
      - {series: 'toxiagent_slo_events_total{slo="chat",result="bad"}', values: 0x60 30+30x20}
      - {series: 'toxiagent_slo_objective_ratio{slo="chat"}', values: 0.95x80}
    alert_rule_test: *outage

  - name: a total outage after a healthy hour alerts within five minutes at an objective of 0.99
    interval: 1m
    input_series:
      - {series: 'toxiagent_slo_events_total{slo="chat",result="good"}', values: 0+30x60 1800x20}
      - {series: 'toxiagent_slo_events_total{slo="chat",result="bad"}', values: 0x60 30+30x20}
      - {series: 'toxiagent_slo_objective_ratio{slo="chat"}', values: 0.99x80}
    alert_rule_test: *outage

  - name: a total outage after a healthy hour alerts within five minutes at an objective of 0.999
    interval: 1m
    input_series:
      - {series: 'toxiagent_slo_events_total{slo="chat",result="good"}', values: 0+30x60 1800x20}
      - {series: 'toxiagent_slo_events_total{slo="chat",result="bad"}', values: 0x60 30+30x20}
      - {series: 'toxiagent_slo_objective_ratio{slo="chat"}', values: 0.999x80}
    alert_rule_test: *outage

  - name: a spent budget, a server that is down, chaos that is left on, and a refused config
    interval: 1m
    input_series:
      - {series: 'toxiagent_slo_status{slo="chat",status="exhausted",instance="a"}', values: 0x9 1x80}
      - {series: 'up{job="pods",instance="b"}', values: 1x9 0x80}
      - {series: 'toxiagent_build_info{job="pods",instance="b"}', values: 1x9 stale}
      - {series: 'up{job="pods",instance="another program"}', values: 0x90}
      - {series: 'toxiagent_toxic_enabled{instance="a",proxy="on",toxic="t"}', values: 1x90}
      - {series: 'toxiagent_toxic_enabled{instance="a",proxy="off",toxic="t"}', values: 0x90}
      - {series: 'toxiagent_chaos_enabled{instance="a"}', values: 1x90}
      - {series: 'toxiagent_toxic_enabled{instance="c",proxy="stopped",toxic="t"}', values: 1x90}
      - {series: 'toxiagent_chaos_enabled{instance="c"}', values: 0x90}
      - {series: 'toxiagent_config_reload_ok{instance="a"}', values: 1x9 0x80}
    alert_rule_test:
      - {alertname: ToxiagentBudgetSpent, eval_time: 5m}
      - alertname: ToxiagentBudgetSpent
        eval_time: 12m
        exp_alerts:
          - exp_labels: {slo: chat, severity: warning}
            exp_annotations: {summary: chat has spent its error budget}
      - alertname: ToxiagentDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: pods, instance: b, severity: critical}
            exp_annotations: {summary: "b is down, and so is the traffic through it"}
      - {alertname: ToxiagentChaosLeftOn, eval_time: 50m}
      - alertname: ToxiagentChaosLeftOn
        eval_time: 61m
        exp_alerts:
          - exp_labels: {proxy: "on", severity: warning}
            exp_annotations: {summary: on has had a toxic on for an hour}
      - alertname: ToxiagentConfigRefused
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "a has refused its config, and would not start with it"}

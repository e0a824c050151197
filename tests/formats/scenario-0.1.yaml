name: sample
description: Every key that a scenario has
severity: low
toxics: [{type: latency, attributes: {latency: 1ms}}]
phases:
  - {name: first, requests: 4, crash: 2, toxics: [{type: outage, when: {first: 1}}]}
  - {name: second, duration: 50ms}
slos: [{name: tasks, indicator: task, objective: 0.9}]
expect: {task_success: ">= 0.9", latency_p99: "<= 1m", mttr: "<= 1m"}
abort_if: {attempt_success: "< 0.1"}

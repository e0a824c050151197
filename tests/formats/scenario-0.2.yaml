name: day
description: The keys that 0.2 added
match: {agent: checkout}
control: 50%
webhook: {url: "${HOOK_URL:-http://localhost:9002}", headers: {x-team: qa}}
phases:
  - {name: baseline, requests: 2}
  - {name: outage, requests: 20, toxics: [{type: error}]}
expect: {attempt_success: ">= 0.9"}

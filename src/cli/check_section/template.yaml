# `toxiagent check` reads this section. Each key is the flag of that name, and a flag wins over its key.
check:
  seed: 1                 # every run then gets the same faults

  # The failures that do not fail the check yet. `toxiagent check --update-known-failures` writes the file.
  # known_failures: known-failures.txt

  # Each HTTP tool's URL, by the variable that the agent reads it from. Use a test instance.
  # tool:
  #   PAY_URL: http://localhost:9000

  # intercept: true       # for an agent that has URLs in its code
  # reply: "@answer.txt"  # for an agent that parses the model's answer
  # workdir: fixtures     # for an agent that writes files
  # skip: [hang]          # faults to leave out
  # strict: true          # warnings fail too

  # These two run commands, so they need the file to be named: `toxiagent check --config proxies.yaml`.
  # command: [node, agent.js]
  # verify: grep -q 4417

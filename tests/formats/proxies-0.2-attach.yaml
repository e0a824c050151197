# The keys of the `check` section for an agent that is already running.
check:
  only: stream_cut
  attach: ${ADMIN_URL:-127.0.0.1:8474}
  agent: checkout

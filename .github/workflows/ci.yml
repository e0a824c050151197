name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install stable --profile default && rustup default stable
      - uses: Swatinem/rust-cache@v2
      # Tests that name real hosts run in a network namespace, which Ubuntu allows only to root.
      - run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - run: make test-packages

  lint-release:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: cargo install --locked cargo-deny
      - run: go install github.com/rhysd/actionlint/cmd/actionlint@latest && echo "$(go env GOPATH)/bin" >>"$GITHUB_PATH"
      - run: make lint-release

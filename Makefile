# `make test` runs every check. It needs Rust, Python 3.11 or later, Node 20.19 or later, Redis, Prometheus, h2load,
# ShellCheck and Chromium.
# On Debian or Ubuntu it installs all but the first two if they are missing.

FUZZ_SECONDS ?= 180
RELEASED := 3d1ea67
VENV := .venv/installed
NODE_MODULES := tests/sdk/node_modules/.package-lock.json
NPM_TOOLS := npm/node_modules/.package-lock.json
BIOME := tests/sdk/node_modules/.bin/biome

.PHONY: test lint lint-release npm test-rust test-sdk test-field test-frameworks test-packages test-recipe test-image test-compose test-upgrade scorecard release release-pgo bench bench-instructions bench-dashboard soak fuzz format programs

test: lint test-rust test-sdk

lint: programs $(VENV) $(NODE_MODULES) $(NPM_TOOLS)
	cargo fmt --check
	rustfmt --edition 2024 --check fuzz/targets/*.rs
	cargo clippy --locked --all-targets -- --deny warnings
	.venv/bin/ruff format --check .
	.venv/bin/ruff check .
	.venv/bin/mypy
	$(BIOME) check --error-on-warnings .
	npm/node_modules/.bin/tsc --project npm --noEmit
	shellcheck --shell bash --severity warning .ci/run $$(git ls-files '*.sh')

# Needs cargo-deny and actionlint, which Debian does not have. conda-forge has both.
lint-release:
	cargo deny --locked check licenses bans sources
	actionlint

test-rust:
	cargo test --locked

# Many tests only wait for an agent's pauses, so a third process keeps two cores busy.
test-sdk: programs $(VENV) $(NODE_MODULES) $(NPM_TOOLS)
	cargo build --locked --bins --examples
	.venv/bin/pytest --quiet --numprocesses 3

# `make test` tries only one of these agents for each fault.
test-field: $(VENV)
	cargo build --locked
	ALL_FIELD_AGENTS=1 .venv/bin/pytest --quiet --numprocesses 3 tests/field

# Each framework gets an environment of its own, since they ask for different versions of the OpenAI SDK.
test-frameworks:
	cargo build --locked
	tests/frameworks.sh

# Linux only, since the frameworks run in a network namespace.
scorecard: programs
	cargo build --locked
	tests/install-programs.sh ip:iproute2
	python3 scorecard/run.py

# Apart, since an example brings the tests' features of tokio into whatever is built with it.
release:
	cargo build --locked --release --examples
	cargo build --locked --release

# The npm packages for this machine's platform, in dist/.
npm: $(NPM_TOOLS)
	cargo build --locked --release
	npm/pack.sh dist "$${CARGO_TARGET_DIR:-target}/release/toxiagent"
	npm/pack.sh dist

# Needs `llvm-profdata`: see bench/pgo.py.
release-pgo: release
	tests/install-programs.sh wrk:wrk
	python3 bench/pgo.py

bench: release
	tests/install-programs.sh nginx:nginx-light haproxy:haproxy wrk:wrk h2load:nghttp2-client
	python3 bench/compare.py
	python3 bench/judge.py

bench-instructions: release
	tests/install-programs.sh nginx:nginx-light valgrind:valgrind h2load:nghttp2-client
	python3 bench/instructions.py

# A debug build will do, since what is measured is the page.
bench-dashboard: programs $(VENV)
	cargo build --locked
	.venv/bin/python bench/dashboard.py

soak: release
	python3 bench/soak.py --seconds 600

# Needs `cargo install cargo-fuzz`. With no unsafe code there is nothing for a sanitizer to find, so stable Rust will do.
fuzz:
	for target in $$(cargo fuzz list); do \
		cargo fuzz run --sanitizer none $$target -- -max_total_time=$(FUZZ_SECONDS) -dict=fuzz/words.dict -timeout=5 || exit 1; \
	done

test-packages: $(NPM_TOOLS)
	tests/deploy/packages.sh

test-recipe:
	tests/recipe.sh

test-image:
	tests/deploy/image.sh

test-compose:
	cargo build --locked
	tests/install-programs.sh podman:podman buildah:buildah runc:runc debootstrap:debootstrap iptables:iptables \
		ip:iproute2 curl:curl /usr/lib/podman/netavark:netavark /usr/lib/podman/aardvark-dns:aardvark-dns
	tests/deploy/compose.sh

# Builds the last release from its commit, and runs it beside this one on a Redis.
test-upgrade: programs $(VENV)
	cargo build --locked
	mkdir -p target/released
	git archive $(RELEASED) Cargo.toml Cargo.lock proxies.yaml src | tar --extract --directory target/released
	cd target/released && cargo build --locked --bin toxiagent --target-dir target
	RELEASED_BINARY=$(CURDIR)/target/released/target/debug/toxiagent .venv/bin/pytest --quiet tests/operating -k last_release

format: $(VENV) $(NODE_MODULES)
	cargo fmt
	rustfmt --edition 2024 fuzz/targets/*.rs
	.venv/bin/ruff format .
	$(BIOME) format --write .

programs:
	@tests/install-programs.sh

$(VENV): tests/requirements.txt
	python3 -m venv .venv
	.venv/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

$(NODE_MODULES): tests/sdk/package-lock.json | programs
	cd tests/sdk && npm ci --no-audit --no-fund

$(NPM_TOOLS): npm/package-lock.json | programs
	cd npm && npm ci --no-audit --no-fund

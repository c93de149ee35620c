SHELL := bash
.DELETE_ON_ERROR:
.DEFAULT_GOAL := annotated-policy.wasm

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
WASM := $(TARGET)/wasm32-wasip1/wasm
SECURITY := crates/pod-security
MODULES := annotated-policy.wasm annotated-pod-security.wasm
TESTHOST := $(TARGET)/debug/testhost
BENCH_PACKAGES := -p bench-runner -p kubectl-propagate

# Programs that the tests need go into .tools, a folder for each group.
TOOLS_e2e := bats-core jq
TOOLS_cluster := etcd kubernetes-server=1.34 kubernetes-client=1.34 kubernetes-helm=4 kustomize
# Helm 3 has the same name as Helm 4, so the tests call all of these by their paths.
TOOLS_deployers := kubernetes-helm=3 opentofu terraform-provider-kubernetes prometheus
TOOLS_lint := actionlint shellcheck biome=2.4 typescript=5.9
TOOLS_release := crane oras cosign kubernetes-helm=4
# KUBERNETES=1.31 puts that version in front.
OLDER := $(if $(KUBERNETES),.tools/kubernetes-$(KUBERNETES))
TOOLS_kubernetes-$(KUBERNETES) := kubernetes-server=$(KUBERNETES) kubernetes-client=$(KUBERNETES)
export TOOLS_PATH := $(TARGET)/debug:$(if $(OLDER),$(CURDIR)/$(OLDER)/bin:)$(CURDIR)/.tools/cluster/bin
export PATH := $(TOOLS_PATH):$(CURDIR)/.tools/e2e/bin:$(CURDIR)/.tools/lint/bin:$(CURDIR)/.tools/release/bin:$(PATH)

# A real kwctl is used wherever there is one.
export KWCTL ?= $(or $(shell command -v kwctl),$(TESTHOST))
# POLICY_SERVER=PATH puts Kubewarden's own server in the test host's place. Tests run in other folders.
override POLICY_SERVER := $(abspath $(POLICY_SERVER))
export POLICY_SERVER
# The module alone needs only the test host. Beside tests, and after them, it comes with the rest: built
# by itself, its dependencies would have other features, and would be compiled once more.
PROGRAMS_BUILT := $(TARGET)/debug/.programs
WANTS_MORE := $(filter-out %demo %.wasm e2e-tests push dist dist-modules plugins,$(MAKECMDGOALS))
RUNNER := $(if $(WANTS_MORE)$(wildcard $(PROGRAMS_BUILT)),programs,testhost)
KWCTL_READY := $(if $(filter $(TESTHOST),$(KWCTL)),$(RUNNER))

# Not from the environment, where NAMESPACE often means something else.
REQUEST = test_data/deployment.yaml
SETTINGS = test_data/settings.json
NAMESPACE = test_data/namespace.yaml

# The plugin is built for these. PREBUILT names others, which scripts/build-plugin has built on their own systems.
PLATFORMS = $(sort linux_amd64 linux_arm64 $(shell scripts/platform))
PREBUILT =

.PHONY: demo playground test unit-tests e2e-tests cluster-test release-test kpt-test lint schema bench bench-admission bench-cluster fuzz dist clean
.PHONY: testhost versions-test push console pod-security-demo lives break-guards programs promtool browser always plugins dist-modules

.tools/%/installed:
	scripts/install-tools .tools/$* $(TOOLS_$*)
	touch $@

# Always the whole workspace: another selection would build the dependencies with other features.
programs:
	@echo "==> Building the plugin, the test host and the tests, where they have changed."
	cargo build --locked --workspace --all-targets
	@touch $(PROGRAMS_BUILT)

testhost:
	@echo "==> Building the host that runs the module. The first time, that takes about four minutes on two cores."
	cargo build --locked -p testhost --no-default-features

promtool: .tools/release/installed
	scripts/install-promtool .tools/release/bin

browser:
	scripts/install-browser

policy.wasm: PACKAGE = namespace-label-propagator
pod-security.wasm: PACKAGE = pod-security-defaults
policy.wasm pod-security.wasm: BUILT = $(WASM)/$(subst -,_,$(PACKAGE)).wasm
policy.wasm pod-security.wasm: always
	@echo "==> Compiling $(PACKAGE) to WebAssembly."
	scripts/cargo-wasm build --locked --profile wasm -p $(PACKAGE)
	@cmp -s $(BUILT) $@ || cp $(BUILT) $@

annotated-policy.wasm: policy.wasm metadata.yml README.md
annotated-pod-security.wasm: pod-security.wasm $(SECURITY)/metadata.yml docs/pod-security.md
$(MODULES): | $(KWCTL_READY)
	"$(KWCTL)" annotate -m $(filter %.yml,$^) -u $(filter %.md,$^) -o $@ $(filter %.wasm,$^)

pod-security-demo: REQUEST = $(SECURITY)/test_data/pod.yaml
pod-security-demo: SETTINGS = $(SECURITY)/test_data/settings.yaml
pod-security-demo: NAMESPACE = $(SECURITY)/test_data/namespace.yaml
pod-security-demo: annotated-pod-security.wasm
demo: annotated-policy.wasm
demo pod-security-demo: $(RUNNER)
	@printf '==> Sending %s through the module.\n\n' "$(REQUEST)"
	@$(TESTHOST) demo --kwctl "$(KWCTL)" --request "$(REQUEST)" --settings "$(SETTINGS)" --namespace "$(NAMESPACE)" $(filter %.wasm,$^)

playground: $(MODULES) programs .tools/cluster/installed
	@$(TESTHOST) serve --settings-path "$(SETTINGS)" $(if $(RECORD),--record-requests "$(RECORD)") \
		$(if $(POD_SECURITY),--pod-security annotated-pod-security.wasm --pod-security-settings "$(POD_SECURITY)") $<

console: annotated-policy.wasm programs .tools/cluster/installed
	@$(TESTHOST) serve --console --objects test_data/console/cluster.yaml --settings-path test_data/console/settings.yaml $<

# kpt is in neither conda-forge nor Debian, so it is the one program that is not installed for you.
HAS_KPT := $(shell command -v kpt)
test: unit-tests e2e-tests cluster-test release-test $(if $(HAS_KPT),kpt-test)
	$(if $(HAS_KPT),,@echo "NOT RUN: make kpt-test, because kpt is not on PATH")

unit-tests: $(MODULES) programs .tools/cluster/installed .tools/deployers/installed promtool browser
	cargo test --locked --workspace -- --skip live:: --skip release:: --skip kpt::

kpt-test: programs
	cargo test --locked --workspace --test system kpt::

e2e-tests: $(MODULES) .tools/e2e/installed $(KWCTL_READY)
	bats e2e.bats $(SECURITY)/e2e.bats

# These mostly wait for controllers, so more of them run at once than there are cores.
cluster-test: $(MODULES) programs .tools/cluster/installed .tools/deployers/installed $(OLDER:=/installed) browser
	cargo test --locked --workspace --test system -- --test-threads 6 live::$(ONLY)

versions-test:
	for version in $(or $(VERSIONS),1.30 1.31 1.32 1.33 1.34); do $(MAKE) cluster-test KUBERNETES=$$version || exit; done

# Many more random lives than `make test` plays.
lives: $(MODULES) programs .tools/cluster/installed
	SEEDS=$(or $(SEEDS),1..20) cargo test --locked --workspace --test system -- --test-threads 8 live::random_life dishonest_tenant

break-guards: $(MODULES) programs .tools/cluster/installed .tools/deployers/installed
	scripts/break-guards

release-test: dist programs .tools/release/installed
	cargo test --locked --workspace --test system release::

lint: .tools/lint/installed
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cargo clippy --locked --manifest-path fuzz/Cargo.toml --target-dir $(TARGET) -- -D warnings
	cargo check --locked
	scripts/cargo-wasm check --locked -p namespace-label-propagator -p pod-security-defaults
	shellcheck scripts/* .ci/run e2e.bats $(SECURITY)/e2e.bats
	shellcheck --shell bash test_data/setup.bash
	cd crates/console/web && biome ci --error-on-warnings && CONDA_PREFIX=$(CURDIR)/.tools/lint tsc -p jsconfig.json
	actionlint .github/workflows/*.yml

clean:
	cargo clean
	rm -rf .tools dist policy.wasm pod-security.wasm $(MODULES)

# Not part of CI. Without a sanitizer it runs on the stable compiler, and the code that it reaches is safe Rust.
FUZZ_TARGET ?= request
FUZZ_SECONDS ?= 600
fuzz: .tools/e2e/installed
	cargo fuzz --version || cargo install --locked cargo-fuzz
	mkdir -p fuzz/corpus/$(FUZZ_TARGET)
	jq -c '.[]' fuzz/seeds.json | split -l 1 - fuzz/corpus/$(FUZZ_TARGET)/seed-
	cargo fuzz run --sanitizer none $(FUZZ_TARGET) -- -max_total_time=$(FUZZ_SECONDS) -max_len=4096

schema:
	UPDATE_SCHEMA=1 cargo test --locked --workspace --lib --test system the_schemas_are

bench: policy.wasm pod-security.wasm
	scripts/cargo-wasm build --locked --profile wasm -p bench-baseline -p bench-floor -p bench-security-baseline
	cargo build --locked --release $(BENCH_PACKAGES)
	$(TARGET)/release/bench-module policy.wasm $(WASM)/bench_baseline.wasm $(WASM)/bench_floor.wasm \
		pod-security.wasm $(WASM)/bench_security_baseline.wasm

# POLICY_MODULE=PATH measures another build. Waiting for reads sets the pace, so a debug build will do.
bench-admission: $(if $(POLICY_MODULE),,annotated-policy.wasm) programs .tools/cluster/installed
	scripts/cargo-wasm build --locked --profile wasm -p bench-baseline
	"$(KWCTL)" annotate -m bench/baseline/metadata.yml -o $(WASM)/textbook.wasm $(WASM)/bench_baseline.wasm
	$(TARGET)/debug/bench-admission $(WASM)/textbook.wasm $(ONLY)

bench-cluster: .tools/cluster/installed
	cargo build --locked --release $(BENCH_PACKAGES)
	PATH=$(TARGET)/release:$$PATH bench-cluster $(ONLY)

# A mistake is named before anything is built.
ifneq ($(filter push,$(MAKECMDGOALS)),)
$(if $(REGISTRY),,$(error name the registry: make push REGISTRY=HOST/PATH))
$(if $(filter-out modules,$(ONLY)),$(error make push takes ONLY=modules, or no ONLY))
endif

push: $(if $(filter modules,$(ONLY)),dist-modules,dist) .tools/release/installed
	scripts/push "$(REGISTRY)" $(ONLY)

plugins:
	scripts/build-plugin $(PLATFORMS)

dist-modules: $(MODULES)
	REGISTRY="$(REGISTRY)" scripts/dist-modules

dist: dist-modules plugins .tools/release/installed
	scripts/dist $(PLATFORMS) $(PREBUILT)

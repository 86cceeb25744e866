# docs/testing.md describes these targets and their variables.

BUILD := $(or $(CARGO_TARGET_DIR),target)
TUFF := $(BUILD)/release/tuff

BUILD_PACKAGES := gcc libc6-dev
RUN_PACKAGES := libvulkan1 vulkan-tools xvfb xauth
TEST_PACKAGES := glslang-tools spirv-tools vulkan-validationlayers mesa-vulkan-drivers xdotool weston libx11-xcb1

# The benchmark's peers, by manifest. The defaults are installed if they are missing.
LAVAPIPE_PREFIX := $(abspath $(BUILD))/peers/lavapipe
DEFAULT_LAVAPIPE := $(LAVAPIPE_PREFIX)/share/vulkan/icd.d/lvp_icd.x86_64.json
DEFAULT_SWIFTSHADER := /usr/lib/chromium/vk_swiftshader_icd.json
LAVAPIPE ?= $(DEFAULT_LAVAPIPE)
SWIFTSHADER ?= $(DEFAULT_SWIFTSHADER)

.PHONY: build run test lint bench cts clean

build:
	@scripts/install-packages $(BUILD_PACKAGES)
	cargo build --release

run: build
	@scripts/install-packages $(RUN_PACKAGES)
	@scripts/show-vkcube $(TUFF) $(BUILD)/vkcube.png

test:
	@scripts/install-packages $(BUILD_PACKAGES) $(RUN_PACKAGES) $(TEST_PACKAGES)
	cargo test --workspace --no-fail-fast

lint:
	@scripts/install-packages $(BUILD_PACKAGES) shellcheck
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	shellcheck .ci/run scripts/*

bench: build $(LAVAPIPE) $(SWIFTSHADER)
	@scripts/install-packages $(RUN_PACKAGES) glslang-tools
	cargo run --release --package tuff-tests -- compare $(SCENES) \
		$(if $(LAVAPIPE),--peer lavapipe=$(LAVAPIPE)) $(if $(SWIFTSHADER),--peer SwiftShader=$(SWIFTSHADER))

$(DEFAULT_LAVAPIPE):
	@command -v micromamba >/dev/null || { echo "The current lavapipe comes from conda-forge. Install micromamba," \
		"or pass LAVAPIPE=MANIFEST, or LAVAPIPE= to leave it out." >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(LAVAPIPE_PREFIX) --channel conda-forge 'mesa-lavapipe>=26'

$(DEFAULT_SWIFTSHADER):
	@scripts/install-packages chromium || true
	@test -f $@ || { echo "SwiftShader comes with Debian's chromium, and $@ is missing." \
		"Pass SWIFTSHADER=MANIFEST, or SWIFTSHADER= to leave it out." >&2; exit 1; }

cts: build
	@scripts/install-packages libvulkan1
	@scripts/run-cts $(TUFF) "$(DEQP_VK)" "$(CASES)" $(BUILD)/cts $(RUNNER_ARGS)

clean:
	cargo clean

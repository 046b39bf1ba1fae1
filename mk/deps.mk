# Everything that is fetched. Setting a variable such as YYJSON_DIR replaces its download.
# The names in capitals that end a block are stamps: make them order-only prerequisites.

DEPS ?= .deps
override DEPS := $(patsubst $(CURDIR)/%,%,$(DEPS))

# $(call fetched,PATHS) keeps the paths that lie in DEPS, which are ours to fetch.
fetched = $(filter $(DEPS)/%,$1)

YYJSON_DIR ?= $(DEPS)/yyjson-0.10.0/src
YYJSON_SOURCE := $(if $(call fetched,$(YYJSON_DIR)),$(DEPS)/yyjson-0.10.0/.ready)

QUICKJS_DIR ?= $(DEPS)/quickjs-2025.04.26
QUICKJS_SOURCE := $(if $(call fetched,$(QUICKJS_DIR)),$(DEPS)/quickjs-2025.04.26/.ready)

WASI_SYSROOT ?= $(DEPS)/wasi-sysroot
WASM_BUILTINS ?= $(DEPS)/wasi-sysroot/lib/libclang_rt.builtins-wasm32.a
WASM_CC ?= $(DEPS)/llvm-14/bin/clang
WASM_LD ?= $(DEPS)/llvm-14/bin/wasm-ld
WASM_TOOLS := $(if $(call fetched,$(WASI_SYSROOT) $(WASM_BUILTINS)),$(DEPS)/wasi-sysroot/.ready) \
    $(if $(call fetched,$(WASM_CC) $(WASM_LD)),$(DEPS)/llvm-14/.ready)

$(DEPS)/%/.ready:
	$(Q)scripts/fetch $(DEPS) $*

# Debian packages, installed on the system by the first target that needs them.
PACKAGES_native := gcc libc6-dev binutils libsqlite3-dev libcurl4-openssl-dev libuv1-dev \
    libwslay-dev nettle-dev libedit-dev wabt ca-certificates
PACKAGES_sanitizers := clang-14 libclang-rt-14-dev llvm-14 libsqlite3-dev libstdc++-12-dev
PACKAGES_lint := clang-format-14 clang-tidy-14
PACKAGES_tests := chromium curl openssl pkg-config procps sqlite3 tmux
PACKAGES_bench := iproute2 time util-linux

packages = build/stamps/packages-$1
NATIVE_TOOLS := $(call packages,native)
SANITIZER_TOOLS := $(call packages,sanitizers)
LINT_TOOLS := $(call packages,lint)
TEST_TOOLS := $(call packages,tests)
BENCH_TOOLS := $(call packages,bench)

$(NATIVE_TOOLS) $(SANITIZER_TOOLS) $(LINT_TOOLS) $(TEST_TOOLS) $(BENCH_TOOLS): $(call packages,%): mk/deps.mk
	$(Q)$(if $(NO_APT),:,scripts/install-packages $(PACKAGES_$*))
	@mkdir -p $(@D); touch $@

# npm packages come in three sets, so that building never waits for what only tests need.
# The first two are linked into node_modules, where dist/ finds its optional peers too.
NPM_BUILD := node_modules/.cairn-build
NPM_TESTS := node_modules/.cairn-tests
NPM_BENCH := bench/node_modules/.cairn-bench

# In a git install npm has put the first set in place already, and left its own record.
$(NPM_BUILD): package-lock.json
	$(Q)[ -e node_modules/.package-lock.json ] || scripts/link-npm $(DEPS) . node_modules
	@touch $@

$(NPM_TESTS): tests/package-lock.json | $(NPM_BUILD)
	$(Q)scripts/link-npm $(DEPS) tests node_modules
	$(Q)ln -sfn .. node_modules/cairn-agent
	@touch $@

$(NPM_BENCH): bench/package-lock.json
	$(Q)scripts/link-npm $(DEPS) bench bench/node_modules
	@touch $@

NODE ?= node_modules/node/bin/node

.PHONY: deps
deps: $(YYJSON_SOURCE) $(QUICKJS_SOURCE) $(WASM_TOOLS) $(NPM_TESTS)

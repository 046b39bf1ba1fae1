# Everything that is fetched: see scripts/deps/. The names in capitals that end a block are stamps.
# Make them order-only prerequisites.

DEPS ?= .deps
override DEPS := $(patsubst $(CURDIR)/%,%,$(DEPS))

# $(call fetched,PATHS) keeps the paths that lie in DEPS, which are ours to fetch.
fetched = $(filter $(DEPS)/%,$1)

# $(call source,FOLDER) is the stamp of the download that holds FOLDER, unless the user gave theirs.
source = $(if $(call fetched,$1),$(DEPS)/$(firstword $(subst /, ,$(1:$(DEPS)/%=%)))/.ready)

ZIG_DIR ?= $(DEPS)/zig-0.15.2
YYJSON_DIR ?= $(DEPS)/yyjson-0.10.0/src
QUICKJS_DIR ?= $(DEPS)/quickjs-2025.04.26
WABT_DIR := $(DEPS)/wabt-1.0.36
SQLITE_DIR := $(DEPS)/sqlite-3.53.4
LIBUV_DIR := $(DEPS)/libuv-1.50.0
WSLAY_DIR := $(DEPS)/wslay-1.1.1/lib
LIBMD_DIR := $(DEPS)/libmd-1.1.0
LIBEDIT_DIR := $(DEPS)/libedit-20250104/src
MD4C_DIR := $(DEPS)/md4c-0.5.2/src
CURL_DIR := $(DEPS)/curl-8.14.1
CPYTHON_DIR := $(DEPS)/cpython-3.11.2

SOURCE_NAMES := ZIG YYJSON QUICKJS WABT SQLITE LIBUV WSLAY LIBMD LIBEDIT MD4C CURL CPYTHON
$(foreach name,$(SOURCE_NAMES),$(eval $(name)_SOURCE := $(call source,$($(name)_DIR))))
SOURCES := $(foreach name,$(SOURCE_NAMES),$($(name)_SOURCE))

# npm packages come in sets, so that building never waits for what only tests need. The second and
# the third are linked into node_modules, where dist/ finds its optional peers too.
NPM_FETCH := scripts/deps/node_modules/.cairn-fetch
NPM_BUILD := node_modules/.cairn-build
NPM_TESTS := node_modules/.cairn-tests
NPM_BENCH := bench/node_modules/.cairn-bench

LINK_NPM := node scripts/deps/link-npm.mjs $(DEPS)

$(NPM_FETCH): scripts/deps/package-lock.json
	$(Q)$(LINK_NPM) scripts/deps $(@D)
	@touch $@

# In a git install npm has put this set in place already, and left its own record.
$(NPM_BUILD): package-lock.json
	$(Q)[ -e node_modules/.package-lock.json ] || $(LINK_NPM) . $(@D)
	@touch $@

$(NPM_TESTS): tests/package-lock.json | $(NPM_BUILD)
	$(Q)$(LINK_NPM) tests $(@D)
	$(Q)ln -sfn .. node_modules/cairn-agent
	@touch $@

$(NPM_BENCH): bench/package-lock.json
	$(Q)$(LINK_NPM) bench $(@D)
	@touch $@

$(SOURCES): $(DEPS)/%/.ready: | $(NPM_FETCH)
	$(Q)node scripts/deps/fetch.mjs $(DEPS) $*

# Programs for checks, also in sets. Each is the system's if it has one, and is called as
# build/tools/NAME.
tools = build/stamps/tools-$1
BINUTILS := $(call tools,binutils)
LLVM_TOOLS := $(call tools,llvm)
TEST_TOOLS := $(call tools,tests)
POSTGRES_TOOLS := $(call tools,postgres)
BENCH_TOOLS := $(call tools,bench)

$(BINUTILS) $(LLVM_TOOLS) $(TEST_TOOLS) $(POSTGRES_TOOLS) $(BENCH_TOOLS): $(call tools,%): \
    scripts/deps/tool-sets.mjs | $(NPM_FETCH)
	$(Q)node scripts/deps/tools.mjs $(DEPS) $* build/tools
	@mkdir -p $(@D); touch $@

# The tests use the other sets too, and Playwright may have to fetch the browser.
$(TEST_TOOLS): | $(NPM_TESTS) $(LLVM_TOOLS) $(BINUTILS)

# This one stays out of build/tools, which the tests put on the PATH: there, a link to a version
# manager's shim would find itself.
PYTHON ?= build/python/base/python3
build/python/base/python3: | $(NPM_FETCH)
	$(Q)node scripts/deps/tools.mjs $(DEPS) python $(@D)

# Python's packages come in sets too. Each is a virtual environment, and its stamp is a program: its
# Python, which imports cairn_agent from the checkout.
PYTHON_DEV := build/python/dev
PYTHON_BENCH := $(patsubst bench/requirements%.txt,build/python/bench%,$(wildcard bench/requirements*.txt))

$(PYTHON_DEV): python/requirements.txt
$(foreach name,$(PYTHON_BENCH),$(eval $(name): $(name:build/python/bench%=bench/requirements%.txt)))
$(PYTHON_DEV) $(PYTHON_BENCH): $(call setting,python,$(PYTHON) $(CURDIR) $(DEPS)) | $(filter build/%,$(PYTHON))
	$(Q)node scripts/deps/link-python.mjs $(DEPS) $(PYTHON) $(filter %.txt,$^) $@

NODE ?= node_modules/node/bin/node

.PHONY: deps postgres
deps: $(SOURCES) $(NPM_TESTS) $(TEST_TOOLS) $(POSTGRES_TOOLS) $(PYTHON_DEV)

# What scripts/local-postgres.mjs runs.
postgres: $(POSTGRES_TOOLS)

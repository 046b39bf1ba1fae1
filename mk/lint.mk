# Formatting, linting and type checking.

CLANG_FORMAT ?= build/tools/clang-format
CLANG_TIDY ?= build/tools/clang-tidy
BIOME := node_modules/.bin/biome

C_FOLDERS := include core native python/extension sandbox tests bench examples
C_FILES := $(if $(wildcard $(C_FOLDERS)),$(sort $(shell \
    find $(wildcard $(C_FOLDERS)) -name node_modules -prune -o -name '*.[ch]' -print)))

# ONLY narrows a target to some files or folders.
only = $(if $(ONLY),$(filter $(ONLY) $(addsuffix /%,$(ONLY:/=)),$1),$1)
CHOSEN_C_FILES := $(call only,$(C_FILES))
BIOME_ARGS := --no-errors-on-unmatched $(or $(ONLY),.)

PYTHON_FILES := $(sort $(shell find $(wildcard python tests bench examples scripts) \
    \( -name node_modules -o -name '.?*' \) -prune -o \( -name '*.py' -o -name '*.pyi' \) -print))
CHOSEN_PYTHON_FILES := $(call only,$(PYTHON_FILES))
TYPED_PYTHON_FILES := $(filter-out python/tests/% tests/% bench/%,$(CHOSEN_PYTHON_FILES))
ruff = $(if $(CHOSEN_PYTHON_FILES),$(PYTHON_DEV) -m ruff $1 --quiet $(CHOSEN_PYTHON_FILES))

.PHONY: format lint lint-format lint-layers lint-js lint-types lint-python lint-tidy

format: | $(call needs,$(CLANG_FORMAT)) $(NPM_TESTS) $(PYTHON_DEV)
	$(Q)$(if $(CHOSEN_C_FILES),$(CLANG_FORMAT) -i $(CHOSEN_C_FILES))
	$(Q)$(BIOME) check --write $(BIOME_ARGS)
	$(Q)$(call ruff,check --fix-only)
	$(Q)$(call ruff,format)

lint: lint-format lint-layers lint-js lint-types lint-python lint-tidy

lint-format: | $(call needs,$(CLANG_FORMAT))
	$(Q)$(if $(CHOSEN_C_FILES),$(CLANG_FORMAT) --dry-run --Werror $(CHOSEN_C_FILES))

lint-layers:
	$(Q)scripts/check-layers

lint-js: | $(NPM_TESTS)
	$(Q)$(BIOME) check --error-on-warnings $(BIOME_ARGS)

# The second run proves that only the Node adapters rely on Node.
lint-types: | $(NPM_TESTS)
	$(Q)$(TSC) -p tsconfig.json --noEmit
	$(Q)$(TSC) -p tsconfig.web.json
	$(Q)$(TSC) -p js/inspector/page --noEmit

lint-python: | $(PYTHON_DEV)
	$(Q)$(call ruff,check)
	$(Q)$(call ruff,format --check)
	$(Q)$(if $(TYPED_PYTHON_FILES),$(PYTHON_DEV) -m mypy $(TYPED_PYTHON_FILES))

lint-tidy: $(patsubst %.c,build/tidy/%.ok,$(filter %.c,$(CHOSEN_C_FILES)))

TIDY_FLAGS = $(NATIVE_CPPFLAGS) $(TEST_CPPFLAGS)
build/tidy/core/wasm/%.ok: TIDY_FLAGS = $(WASM_CFLAGS) $(CORE_CPPFLAGS)
build/tidy/python/%.ok: TIDY_FLAGS = $(NATIVE_CPPFLAGS) $(EXTENSION_CPPFLAGS)
build/tidy/sandbox/%.ok: TIDY_FLAGS = $(WASM_CFLAGS) $(SANDBOX_CPPFLAGS)

build/tidy/%.ok: %.c .clang-tidy | $(call needs,$(CLANG_TIDY) $(SANITIZER_CC)) $(SOURCES) $(SANDBOX_HEADERS)
	$(call step,TIDY)
	$(Q)$(SANITIZER_CC) $(TIDY_FLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	$(Q)$(CLANG_TIDY) --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics
	@touch $@

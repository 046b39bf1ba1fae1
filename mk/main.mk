# docs/building.md describes the targets and the variables.

VERSION := $(shell sed -n 's/^  "version": "\(.*\)",$$/\1/p' package.json)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:
MAKEFLAGS += --no-builtin-rules --no-print-directory

# One goal uses every core, unless -j says otherwise. Several, as in `make clean all`, keep their order.
ifeq ($(MAKELEVEL)$(word 2,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
endif

include $(patsubst %,mk/%.mk,common deps compilers wasm sandbox script js wasm2c libraries native \
    lint python test live install release site)

.PHONY: all build help demo fleet bench site clean distclean

all build: program dist

help:
	@sed -n '/^| `make/{ s/`//g; s/^| //; s/ |$$//; s/ | /: /; p; }' docs/building.md

demo: all
	$(Q)node examples/demo/demo.mjs

fleet: dist | $(NPM_TESTS) $(POSTGRES_TOOLS)
	$(Q)$(NODE) examples/fleet/run.mjs

bench: all extension $(NPM_TESTS) $(NPM_BENCH) $(PYTHON_DEV) $(PYTHON_BENCH) $(BENCH_TOOLS) $(POSTGRES_TOOLS)
	$(Q)PATH="$$PWD/build/tools:$$PATH" $(NODE) bench/run.mjs $(ARGS)

site: dist

clean:
	$(Q)rm -rf build dist $(EXTENSION)

# A DEPS folder outside the checkout may serve other checkouts, so it stays.
distclean: clean
	$(Q)rm -rf .deps $(addsuffix /node_modules,. bench site scripts/deps)

-include $(call find,build,*.d)

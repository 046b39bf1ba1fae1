# docs/building.md describes the targets and the variables.

VERSION := $(shell sed -n 's/^  "version": "\(.*\)",$$/\1/p' package.json)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:
MAKEFLAGS += --no-builtin-rules --no-print-directory

include mk/common.mk
include mk/deps.mk
include mk/wasm.mk
-include mk/sandbox.mk
include mk/script.mk
include mk/native.mk
include mk/js.mk
include mk/lint.mk
include mk/test.mk
include mk/live.mk
include mk/install.mk
-include mk/site.mk

.PHONY: all demo bench site clean distclean

all: program dist

demo: all
	$(Q)node examples/demo/demo.mjs

bench: all $(NPM_TESTS) $(NPM_BENCH) $(BENCH_TOOLS)
	$(Q)$(NODE) bench/run.mjs $(ARGS)

site: dist

clean:
	$(Q)rm -rf build dist

# A DEPS folder outside the checkout may serve other checkouts, so it stays.
distclean: clean
	$(Q)rm -rf .deps node_modules bench/node_modules site/node_modules

-include $(call find,build,*.d)

# dist/, the contents of the npm package.

TSC := node_modules/.bin/tsc
PAGE_SOURCES := $(wildcard js/inspector/page/*)
TS_SOURCES := $(filter-out $(PAGE_SOURCES),$(call find,js,*.ts))
TS_SETTING := $(call setting,typescript,$(TS_SOURCES))

# The modules as text, which bundlers take in place of the files on Node.
WASM_TEXTS = $(WASM_MODULES:.wasm=.base64.js)

dist/%.base64.js: dist/%.wasm
	$(Q)printf "export default '%s'\n" "$$(base64 <$< | tr -d '\n')" >$@

# The inspector's page, as modules. It shares the home page's styles.
PAGE_MODULES := dist/inspector/files.js dist/inspector/fonts.js

$(PAGE_MODULES) &: $(PAGE_SOURCES) $(call setting,inspector,$(PAGE_SOURCES)) scripts/embed-inspector.mjs \
    site/styles/base.css site/styles/fonts.css site/public/icon.svg | $(NPM_BUILD)
	$(call step,EMBED)
	$(Q)rm -rf build/inspector
	$(Q)$(TSC) -p js/inspector/page --noCheck
	$(Q)node scripts/embed-inspector.mjs build/inspector/inspector/page $(@D)

# Output of sources that have since been renamed or deleted.
STALE_JS = $(filter-out $(TS_SOURCES:js/%.ts=dist/%.js) $(WASM_TEXTS) $(PAGE_MODULES), \
    $(call find,dist,*.js))

# Types are checked by `make lint`, which has the optional peers. A git install does not.
build/stamps/js: $(TS_SOURCES) $(TS_SETTING) $(wildcard tsconfig*.json) \
    $(if $(wildcard dist/modules),,FORCE) | $(NPM_BUILD)
	@printf '  %-7s %s\n' TSC dist; mkdir -p $(@D)
	$(Q)rm -f $(STALE_JS) $(STALE_JS:.js=.d.ts)
	$(Q)$(TSC) -p tsconfig.json --noCheck
	$(Q)chmod +x dist/inspector/command/main.js
	@touch $@

.PHONY: dist js wasm FORCE
js: build/stamps/js $(PAGE_MODULES)
wasm: $(WASM_MODULES) $(WASM_TEXTS)
dist: js wasm

# The home page and the playground, as static files in build/site.

NPM_SITE := site/node_modules/.cairn-site
SITE_SOURCES := $(shell find site -name node_modules -prune -o -type f -print)

$(NPM_SITE): site/package-lock.json
	$(Q)$(LINK_NPM) site $(@D)
	@touch $@

build/site/index.html: $(SITE_SOURCES) build/stamps/js $(WASM_MODULES) THIRD-PARTY-NOTICES.md \
    $(NPM_SITE) | $(NPM_TESTS)
	$(call step,VITE)
	$(Q)$(NODE) node_modules/vite/bin/vite.js build site --logLevel warn

site: build/site/index.html
deps: $(NPM_SITE)

# The inspector's tests use its axe too.
test-js: | $(NPM_SITE)

.PHONY: serve-site lint-site

serve-site: site
	$(Q)$(NODE) node_modules/vite/bin/vite.js preview site

# The pages use the package as any application would, so they need its declarations.
lint-site: js | $(NPM_TESTS)
	$(Q)$(TSC) -p site

lint: lint-site

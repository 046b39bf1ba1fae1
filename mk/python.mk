# The Python package: its extension and its wheels. pyproject.toml describes the package.

EXTENSION_SOURCES := $(call find,python/extension,*.c)
EXTENSION_CPPFLAGS := -isystem $(CPYTHON_DIR)/Include -isystem mk/config/python
build/%.o: NATIVE_CPPFLAGS += $(if $(filter python/%,$<),$(EXTENSION_CPPFLAGS))

# The linker keeps only what the module's entry point reaches.
extension_objects = $(call objects,$1,$(EXTENSION_SOURCES)) $(call host_objects,$1)
EXTENSION_FLAGS_linux := -shared -Wl,--version-script=mk/config/python/exports.map
EXTENSION_FLAGS_macos := -shared -Wl,-exported_symbol,_PyInit__core

# Python supplies its symbols when it loads the module, so the linker has to let any be missing. A
# first link, with a stub for each name in the stable ABI of 3.10, refuses all others: those of
# libcurl, SQLite and later Pythons too.
CHECK_SYMBOLS_linux := -Wl,--no-undefined
LEAVE_SYMBOLS_macos := -Wl,-undefined,dynamic_lookup

build/generated/stable_abi.c: | $(CPYTHON_SOURCE)
	$(call step,STUB)
	$(Q)awk -F '[].[]' '/^\[/ { name = $$2 ~ /^(function|data)$$/ ? $$3 : "" } \
	    name && /^ +added = / && $$2 + 0 <= 10 { print "void " name "(void); void " name "(void) {}" }' \
	    $(CPYTHON_DIR)/Misc/stable_abi.toml >$@

define extension
$$(call objects,$1,$$(EXTENSION_SOURCES)): $$(SANDBOX_HEADERS) | $$(CPYTHON_SOURCE)

build/$1/symbols-checked.so: build/$1/build/generated/stable_abi.o $$(call extension_objects,$1) \
    $$(LINK_SETTING) $$(call setting,extension,$$(EXTENSION_SOURCES))
	$$(call link,$1,$$(EXTENSION_FLAGS_$$(SYSTEM_$1)) $$(CHECK_SYMBOLS_$$(SYSTEM_$1)))

build/$1/_core.abi3.so: $$(call extension_objects,$1) build/$1/symbols-checked.so
	$$(call link,$1,$$(EXTENSION_FLAGS_$$(SYSTEM_$1)) $$(LEAVE_SYMBOLS_$$(SYSTEM_$1)))
endef

$(foreach variant,local,$(eval $(call extension,$(variant))))

# Beside the source, where Python looks for it. A process that has the old one loaded keeps it.
EXTENSION := python/cairn_agent/_core.abi3.so
$(EXTENSION): build/local/_core.abi3.so
	$(Q)rm -f $@ && cp $< $@

# $(call wheel,VARIANT,FOLDER,PLATFORM). Without PLATFORM, the wheel is for this machine.
wheel = CAIRN_WHEEL_EXTENSION=build/$1/_core.abi3.so CAIRN_WHEEL_PLATFORM=$3 \
    $(PYTHON_DEV) -m hatchling build --target wheel --directory $2

.PHONY: python extension python-dev test-python
extension: $(EXTENSION)
python-dev: $(EXTENSION) $(PYTHON_DEV)

python: python-dev
	$(Q)rm -rf build/wheels
	$(Q)$(call wheel,local,build/wheels)

test-python: python-dev dist | $(NPM_TESTS) $(POSTGRES_TOOLS)
	$(Q)NODE=$(NODE) scripts/test-python $(ARGS) $(ONLY)

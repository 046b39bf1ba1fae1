# The Python package: its extension and its wheels. pyproject.toml describes the package.

EXTENSION_SOURCES := $(call find,python/extension,*.c)
EXTENSION_SETTING := $(call setting,extension,$(EXTENSION_SOURCES))
EXTENSION_CPPFLAGS := -isystem $(CPYTHON_DIR)/Include -isystem mk/config/python
build/%.o: NATIVE_CPPFLAGS += $(if $(filter python/%,$<),$(EXTENSION_CPPFLAGS))

# $(call module_flags,VARIANT). For macOS, Zig's linker has no list of exports, and adds the core's.
module_flags = -shared $(call EXPORTS_$(SYSTEM_$1),$1)
EXPORTS_linux = -Wl,--version-script=mk/config/python/exports.map
EXPORTS_macos = $(if $(filter $(ZIG),$(COMPILE_$1)),,-Xlinker -exported_symbol -Xlinker _PyInit__core)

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

# $(call extension,VARIANT,FLAGS) defines how build/VARIANT/_core.abi3.so is linked. The native host
# comes as an archive, so that the linker takes only the files that the extension calls.
define extension
EXTENSION_PARTS_$1 := $$(call objects,$1,$$(EXTENSION_SOURCES)) build/$1/host.a
$$(call objects,$1,$$(EXTENSION_SOURCES)): $$(SANDBOX_HEADERS) | $$(CPYTHON_SOURCE)

build/$1/host.a: $$(call host_objects,$1) $$(LINK_SETTING) | $$(ZIG_SOURCE)
	$$(call step,AR)
	$$(Q)rm -f $$@ && $$(ZIG) ar qcs $$@ $$(filter %.o,$$^)

build/$1/symbols-checked.so: build/$1/build/generated/stable_abi.o $$(EXTENSION_PARTS_$1) $$(EXTENSION_SETTING)
	$$(call link,$1,build/$1/host.a $$(call module_flags,$1) $2 $$(CHECK_SYMBOLS_$$(SYSTEM_$1)))

build/$1/_core.abi3.so: $$(EXTENSION_PARTS_$1) build/$1/symbols-checked.so
	$$(call link,$1,build/$1/host.a $$(call module_flags,$1) $2 $$(LEAVE_SYMBOLS_$$(SYSTEM_$1)))
endef

$(eval $(call extension,local))
$(eval $(call extension,asan,-shared-libasan))

# Beside the source, where Python looks for it. A process that has the old one loaded keeps it.
EXTENSION := python/cairn_agent/_core.abi3.so
$(EXTENSION): build/local/_core.abi3.so
	$(Q)rm -f $@ && cp $< $@

# $(call wheel,VARIANT,FOLDER,PLATFORM). Without PLATFORM, the wheel is for this machine.
wheel = CAIRN_WHEEL_EXTENSION=build/$1/_core.abi3.so CAIRN_WHEEL_PLATFORM=$3 \
    $(PYTHON_DEV) -m hatchling build --target wheel --directory $2

.PHONY: python extension python-dev
extension: $(EXTENSION)
python-dev: $(EXTENSION) $(PYTHON_DEV)

python: python-dev
	$(Q)rm -rf build/wheels
	$(Q)$(call wheel,local,build/wheels)

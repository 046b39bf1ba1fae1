# dist/cairn.wasm, and the WebAssembly flags that it shares with the sandbox.

WASM_OPT ?= -Os

# No SIMD: wasm2c, which translates the sandbox, lacks it, and with it clang 14 gives wrong sums
# for struct usage.
WASM_CFLAGS = --target=wasm32-wasi --sysroot=$(WASI_SYSROOT) -mbulk-memory -msign-ext \
    -mnontrapping-fptoint
WASM_STRIP ?= --strip-all --compress-relocations
WASM_LDFLAGS = --no-entry --stack-first $(WASM_STRIP)
WASM_LIBS = -L$(WASI_SYSROOT)/lib/wasm32-wasi -lc $(WASM_BUILTINS)

CORE_WASM_FLAGS = $(WASM_CFLAGS) -flto $(WASM_OPT) $(CORE_CPPFLAGS)
CORE_WASM_SETTING := $(call setting,wasm,$(WASM_CC) $(CORE_WASM_FLAGS))
CORE_WASM_OBJECTS := $(call objects,wasm,$(CORE_SOURCES) $(WASM_ENTRY_SOURCES)) build/wasm/yyjson.o

build/wasm/core/%.o: core/%.c $(CORE_WASM_SETTING) | $(WASM_TOOLS) $(YYJSON_SOURCE)
	$(call step,CC)
	$(Q)$(CCACHE) $(WASM_CC) $(CORE_WASM_FLAGS) $(WARNINGS) -MMD -MP -c $< -o $@

# Our assertions stay on. yyjson's would bring in stdio, and with it WASI imports.
build/wasm/yyjson.o: $(CORE_WASM_SETTING) | $(WASM_TOOLS) $(YYJSON_SOURCE)
	$(call step,CC)
	$(Q)$(CCACHE) $(WASM_CC) $(CORE_WASM_FLAGS) -DNDEBUG -c $(YYJSON_DIR)/yyjson.c -o $@

# wasm-ld is called directly: clang would also run any wasm-opt on the PATH, which may be too old.
dist/cairn.wasm: $(CORE_WASM_OBJECTS) $(call setting,wasm-link,$(WASM_LDFLAGS) $(CORE_WASM_OBJECTS))
	$(call step,LINK)
	$(Q)$(WASM_LD) $(WASM_LDFLAGS) -z stack-size=262144 $(CORE_WASM_OBJECTS) $(WASM_LIBS) -o $@

WASM_MODULES += $(if $(WASM_ENTRY_SOURCES),dist/cairn.wasm)

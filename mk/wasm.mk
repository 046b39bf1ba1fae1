# dist/cairn.wasm, and the WebAssembly flags that it shares with the sandbox.

# Higher levels are larger and no faster: what V8 spends compiling outweighs what the code saves.
WASM_OPT ?= -Oz

# No SIMD: wasm2c, which translates the sandbox, lacks it, and with it clang 14 gives wrong sums
# for struct usage.
WASM_CFLAGS = --target=wasm32-wasi --sysroot=$(WASI_SYSROOT) -mbulk-memory -msign-ext \
    -mnontrapping-fptoint
WASM_STRIP ?= --strip-all --compress-relocations
WASM_LDFLAGS = --no-entry --stack-first $(WASM_STRIP)
WASM_LIBS = -L$(WASI_SYSROOT)/lib/wasm32-wasi -lc $(WASM_BUILTINS)

CORE_WASM_FLAGS = $(WASM_CFLAGS) $(WASM_OPT) $(CORE_CPPFLAGS)
CORE_WASM_SETTING := $(call setting,wasm,$(WASM_CC) $(CORE_WASM_FLAGS))
CORE_WASM_OBJECTS := $(call objects,wasm,$(CORE_SOURCES) $(WASM_ENTRY_SOURCES)) build/wasm/yyjson.o

# Optimised together, these lose the half of yyjson that cairn never calls. The rest is not: it would
# merge into a few huge functions, and V8 would optimise their cold paths along with their hot ones.
build/wasm/yyjson.o build/wasm/core/base/%.o: CORE_WASM_FLAGS += -flto

build/wasm/core/%.o: core/%.c $(CORE_WASM_SETTING) | $(WASM_TOOLS) $(YYJSON_SOURCE)
	$(call step,CC)
	$(Q)$(CCACHE) $(WASM_CC) $(CORE_WASM_FLAGS) $(WARNINGS) -MMD -MP -c $< -o $@

# Our assertions stay on. yyjson's would bring in stdio, and with it WASI imports.
build/wasm/yyjson.o: core/wasm/yyjson_cold.h $(CORE_WASM_SETTING) | $(WASM_TOOLS) $(YYJSON_SOURCE)
	$(call step,CC)
	$(Q)$(CCACHE) $(WASM_CC) $(CORE_WASM_FLAGS) -DNDEBUG -include core/wasm/yyjson_cold.h \
	    -c $(YYJSON_DIR)/yyjson.c -o $@

# wasm-ld is called directly: clang would also run any wasm-opt on the PATH, which may be too old.
dist/cairn.wasm: $(CORE_WASM_OBJECTS) $(call setting,wasm-link,$(WASM_LDFLAGS) $(CORE_WASM_OBJECTS))
	$(call step,LINK)
	$(Q)$(WASM_LD) $(WASM_LDFLAGS) -z stack-size=262144 $(CORE_WASM_OBJECTS) $(WASM_LIBS) -o $@

WASM_MODULES += $(if $(WASM_ENTRY_SOURCES),dist/cairn.wasm)

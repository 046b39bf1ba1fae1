# dist/cairn.wasm, and what it shares with the sandbox. One compiler builds both everywhere, so a
# commit always gives the same bytes.

# Higher levels are larger and no faster: what V8 spends compiling outweighs what the code saves.
WASM_OPT ?= -Oz

# No SIMD: wasm2c, which translates the sandbox, would need a library for it.
WASM_FEATURES := bulk-memory mutable-globals nontrapping-fptoint sign-ext
WASM_CFLAGS = --target=wasm32-wasi -mcpu=mvp $(WASM_FEATURES:%=-m%) -nostdinc \
    $(addprefix -isystem $(ZIG_DIR)/lib/,include libc/include/wasm-wasi-musl libc/include/generic-musl)

# `zig cc` would turn -Oz into -Os, and add an export. CPATH would bring the system's headers in.
WASM_CC := CPATH= $(ZIG) clang
WASM_LD := $(ZIG) wasm-ld
WASM_STRIP ?= --strip-all --compress-relocations
WASM_LDFLAGS = --no-entry --stack-first $(WASM_STRIP)

# Zig ships its C library as source, and builds it into its cache when a program needs it.
WASM_LIBS := $(addprefix build/wasm/libc/,libc.a libzigc.a libcompiler_rt.a)
WASM_LIBC_FLAGS := -target wasm32-wasi -O2 -s \
    -mcpu=mvp$(subst $() ,,$(subst -,_,$(WASM_FEATURES:%=+%)))

$(WASM_LIBS) &: $(call setting,wasm-libc,$(ZIG) $(WASM_LIBC_FLAGS)) | $(ZIG_SOURCE)
	$(call step,ZIG)
	$(Q)rm -rf $(@D)/cache
	$(Q)echo 'int main(void) {}' | ZIG_GLOBAL_CACHE_DIR=$(@D)/cache ZIG_LOCAL_CACHE_DIR=$(@D)/cache \
	    CPATH= $(ZIG) cc $(WASM_LIBC_FLAGS) -x c - -o $(@D)/cache/empty.wasm
	$(Q)mv $(@D)/cache/o/*/*.a $(@D) && rm -rf $(@D)/cache

# Optimised as one, it loses the half of yyjson that cairn never calls, and a twentieth of the rest.
CORE_WASM_FLAGS = $(WASM_CFLAGS) $(WASM_OPT) -flto $(CORE_CPPFLAGS)
CORE_WASM_SETTING := $(call setting,wasm,$(WASM_CC) $(CORE_WASM_FLAGS))
CORE_WASM_OBJECTS := $(call objects,wasm,$(CORE_SOURCES) $(WASM_ENTRY_SOURCES)) build/wasm/yyjson.o

build/wasm/core/%.o: core/%.c $(CORE_WASM_SETTING) | $(ZIG_SOURCE) $(YYJSON_SOURCE)
	$(call step,CC)
	$(Q)$(WASM_CC) $(CORE_WASM_FLAGS) $(WARNINGS) -MMD -MP -c $< -o $@

# Our assertions stay on. yyjson's would bring in stdio, and with it WASI imports.
build/wasm/yyjson.o: $(CORE_WASM_SETTING) | $(ZIG_SOURCE) $(YYJSON_SOURCE)
	$(call step,CC)
	$(Q)$(WASM_CC) $(CORE_WASM_FLAGS) -DNDEBUG -w -c $(YYJSON_DIR)/yyjson.c -o $@

dist/cairn.wasm: $(CORE_WASM_OBJECTS) $(WASM_LIBS) \
    $(call setting,wasm-link,$(WASM_LDFLAGS) $(CORE_WASM_OBJECTS))
	$(call step,LINK)
	$(Q)$(WASM_LD) $(WASM_LDFLAGS) -z stack-size=262144 $(CORE_WASM_OBJECTS) $(WASM_LIBS) -o $@

WASM_MODULES += dist/cairn.wasm

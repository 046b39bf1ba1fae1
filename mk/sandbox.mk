# dist/sandbox.wasm, and its translation to C for the native program.

SANDBOX_SOURCES := $(call find,sandbox,*.c)

# quickjs.c itself is compiled as part of sandbox/engine/internals.c.
QUICKJS_UNITS := libregexp libunicode cutils dtoa

# EMSCRIPTEN leaves out threads and computed gotos, but also the stack check.
SANDBOX_CPPFLAGS = -std=gnu17 -Isandbox/include -isystem $(QUICKJS_DIR) -D_GNU_SOURCE -DEMSCRIPTEN \
    -DCONFIG_STACK_CHECK -DCONFIG_VERSION='"2025-04-26"'
SANDBOX_FLAGS = $(WASM_CFLAGS) -mmutable-globals -Os -fwrapv -DNDEBUG $(SANDBOX_CPPFLAGS)
QUICKJS_FLAGS := -include sandbox/engine/metered.h -w
SANDBOX_SETTING := $(call setting,sandbox,$(WASM_CC) $(SANDBOX_FLAGS) $(QUICKJS_FLAGS))

SANDBOX_WASM_OBJECTS := $(call objects,wasm,$(SANDBOX_SOURCES)) $(QUICKJS_UNITS:%=build/wasm/quickjs/%.o)

build/wasm/sandbox/engine/internals.o: SANDBOX_FLAGS += $(QUICKJS_FLAGS)

# Their loops count steps, as those of QuickJS's own built-ins do.
build/wasm/sandbox/globals/%.o: SANDBOX_FLAGS += -include sandbox/engine/metered.h -Wno-dangling-else -Oz

build/wasm/sandbox/%.o: sandbox/%.c $(SANDBOX_SETTING) | $(WASM_TOOLS) $(QUICKJS_SOURCE)
	$(call step,CC)
	$(Q)$(CCACHE) $(WASM_CC) $(SANDBOX_FLAGS) $(WARNINGS) -MMD -MP -c $< -o $@

build/wasm/quickjs/%.o: $(SANDBOX_SETTING) | $(WASM_TOOLS) $(QUICKJS_SOURCE)
	$(call step,CC)
	$(Q)$(CCACHE) $(WASM_CC) $(SANDBOX_FLAGS) $(QUICKJS_FLAGS) -MMD -MP -c $(QUICKJS_DIR)/$*.c -o $@

# An object's record of what it was built from may name a source that has since moved.
$(foreach unit,$(QUICKJS_UNITS),$(eval %/$(unit).c: ;))

# The stack is ENGINE_MAX_STACK_BYTES and 64 KiB.
SANDBOX_LDFLAGS = $(WASM_LDFLAGS) -z stack-size=1114112 --export=__stack_pointer

dist/sandbox.wasm: $(SANDBOX_WASM_OBJECTS) \
    $(call setting,sandbox-link,$(SANDBOX_LDFLAGS) $(SANDBOX_WASM_OBJECTS))
	$(call step,LINK)
	$(Q)$(WASM_LD) $(SANDBOX_LDFLAGS) $(SANDBOX_WASM_OBJECTS) $(WASM_LIBS) -o $@

WASM_MODULES += dist/sandbox.wasm

# The native translation checks every memory access itself and installs no signal handler. It counts
# calls instead of guarding the stack, so a thread that runs it needs a stack of 8 MiB.
WASM2C ?= wasm2c
WASM2C_RUNTIME ?= /usr/src/wasm2c
SANDBOX_HOST_CPPFLAGS := -isystem build/wasm2c -isystem $(WASM2C_RUNTIME) \
    -DWASM_RT_MEMCHECK_SIGNAL_HANDLER=0 -DWASM_RT_MAX_CALL_STACK_DEPTH=12000
SANDBOX_HEADERS := build/wasm2c/sandbox.h
SANDBOX_OBJECTS := build/wasm2c/sandbox.o build/wasm2c/wasm-rt-impl.o

# wasm2c needs exact floating point and real calls to keep WebAssembly's meaning.
WASM2C_FLAGS := -O1 -fPIC -fvisibility=hidden -fno-optimize-sibling-calls -fno-strict-aliasing \
    -ffp-contract=off -w $(SANDBOX_HOST_CPPFLAGS)
WASM2C_SETTING := $(call setting,wasm2c,$(CC) $(WASM2C_FLAGS))

build/wasm2c/sandbox.c build/wasm2c/sandbox.h &: dist/sandbox.wasm | $(NATIVE_TOOLS)
	$(call step,WASM2C)
	$(Q)$(WASM2C) $< -n sandbox -o build/wasm2c/sandbox.c

build/wasm2c/sandbox.o: build/wasm2c/sandbox.c $(WASM2C_SETTING)
	$(call step,CC)
	$(Q)$(CCACHE) $(CC) $(WASM2C_FLAGS) -c $< -o $@

build/wasm2c/wasm-rt-impl.o: $(WASM2C_SETTING) | $(NATIVE_TOOLS)
	$(call step,CC)
	$(Q)$(CCACHE) $(CC) $(WASM2C_FLAGS) -c $(WASM2C_RUNTIME)/wasm-rt-impl.c -o $@

build/asan/tests/c/sandbox_test.o: $(SANDBOX_HEADERS)
build/tests/sandbox_test: $(SANDBOX_OBJECTS)

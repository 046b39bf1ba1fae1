# dist/sandbox.wasm as C, for the native hosts. The build makes wasm2c itself, since each version gives
# other names and needs its own runtime.

WASM2C := build/wabt/wasm2c
WABT_UNITS := apply-names binary binary-reader binary-reader-ir binary-reader-logging binding-hash \
    c-writer color common config error-formatter expr-visitor feature filenames generate-names ir \
    ir-util leb128 lexer-source lexer-source-line-finder literal opcode option-parser \
    shared-validator stream type-checker utf8 validator tools/wasm2c \
    $(addprefix prebuilt/wasm2c_,header_top header_bottom source_includes source_declarations \
        simd_source_declarations atomicops_source_declarations)

# It runs for two seconds, which optimising it would not win back.
WABT_COMPILE = $(call cached,$(CXX)) -O0 -g0 -w -I$(WABT_DIR)/include -Ibuild/wabt \
    -I$(LIBMD_DIR)/include -Imk/config/libmd -c
WABT_CXXFLAGS := -std=c++17 -fno-exceptions -include cstdint
WABT_SETUP := build/wabt/wabt/config.h $(call setting,wabt,$(CXX) $(WABT_DIR)) \
    | $(LIBMD_SOURCE) $(call needs,$(CXX))

# What CMake would find with gcc or clang on a 64-bit Unix.
build/wabt/wabt/config.h: $(call setting,wabt-config,$(WABT_DIR)) | $(WABT_SOURCE)
	$(call step,CONFIG)
	$(Q)sed -E -e 's/^#cmakedefine (WABT_VERSION_STRING) .*/#define \1 "$(notdir $(WABT_DIR))"/' \
	    -e 's/^#cmakedefine01 (HAVE_(ALLOCA_H|UNISTD_H|SNPRINTF|SSIZE_T|STRCASECMP))/#define \1 1/' \
	    -e 's/^#cmakedefine01 (COMPILER_IS_GNU)/#define \1 1/; s/^#cmakedefine01 (.*)/#define \1 0/' \
	    -e '/^#cmakedefine/d; s/@SIZEOF_SIZE_T@/8/' $(WABT_DIR)/src/config.h.in >$@

build/wabt/%.o: $(WABT_SETUP)
	$(call step,CXX)
	$(Q)$(WABT_COMPILE) $(WABT_CXXFLAGS) $(WABT_DIR)/src/$*.cc -o $@

build/wabt/sha256.o: mk/config/wabt/sha256.cc $(WABT_SETUP)
	$(call step,CXX)
	$(Q)$(WABT_COMPILE) $(WABT_CXXFLAGS) $< -o $@

build/wabt/opcode-code-table.o: C_SOURCE := $(WABT_DIR)/src/opcode-code-table.c
build/wabt/sha2.o: C_SOURCE := $(LIBMD_DIR)/src/sha2.c
build/wabt/opcode-code-table.o build/wabt/sha2.o: $(WABT_SETUP)
	$(call step,CC)
	$(Q)$(WABT_COMPILE) -x c $(C_SOURCE) -o $@

$(WASM2C): $(patsubst %,build/wabt/%.o,$(WABT_UNITS) sha256 sha2 opcode-code-table)
	$(call step,LINK)
	$(Q)$(CXX) -w $^ -o $@

# wasm2c counts the depth of calls in a thread-local variable. In a shared object each use of one is a
# call, which slows a cell by up to 40%. So the count moves to `call_depth` in the instance, which the
# host sets to 0 at first and after a trap.
build/wasm2c/sandbox.c build/wasm2c/sandbox.h &: dist/sandbox.wasm $(WASM2C) mk/wasm2c.mk
	$(call step,WASM2C)
	$(Q)mkdir -p build/wasm2c/plain && $(WASM2C) $< -n sandbox -o build/wasm2c/plain/sandbox.c
	$(Q)sed 's/^} w2c_sandbox;/  u32 call_depth; &/' build/wasm2c/plain/sandbox.h >build/wasm2c/sandbox.h
	$(Q)sed 's/wasm_rt_call_stack_depth/instance->call_depth/' build/wasm2c/plain/sandbox.c >build/wasm2c/sandbox.c

# The translation checks every memory access itself and installs no signal handler. It counts calls
# instead of guarding the stack, so a thread that runs it needs a stack of 8 MiB.
SANDBOX_HEADERS := build/wasm2c/sandbox.h
SANDBOX_HOST_CPPFLAGS := -isystem build/wasm2c -isystem $(WABT_DIR)/wasm2c -DWASM_RT_USE_MMAP=0 \
    -DWASM_RT_MAX_CALL_STACK_DEPTH=12000

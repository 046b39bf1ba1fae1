# Tests, the simulator and the fuzzers.

TEST_CPPFLAGS := -Itests/c -Itests
build/asan/tests/%.o build/fuzz/tests/%.o build/release/tests/%.o: NATIVE_CPPFLAGS += $(TEST_CPPFLAGS)

SUPPORT_SOURCES := $(wildcard tests/c/support/*.c)
SIM_SOURCES := $(call find,tests/sim,*.c)
C_TESTS := $(patsubst tests/c/%.c,build/tests/%,$(wildcard tests/c/*_test.c))
FUZZERS := $(patsubst tests/fuzz/%.c,build/fuzzers/%,$(wildcard tests/fuzz/*_fuzz.c))

# $(call test_objects,VARIANT) is what every test program links with.
test_objects = $(call core_objects,$1) $(call objects,$1,$(SUPPORT_SOURCES)) $(LINK_SETTING)
TEST_LIBS = $(SQLITE_LIBS) -lm
FUZZER_LIBS = -fsanitize=fuzzer $(TEST_LIBS)

$(C_TESTS): build/tests/%: build/asan/tests/c/%.o $(call test_objects,asan)
	$(call link,asan,$(TEST_LIBS))

build/sim: $(call objects,asan,$(SIM_SOURCES)) $(call test_objects,asan)
	$(call link,asan,$(TEST_LIBS))

build/sim-fast: $(call objects,release,$(SIM_SOURCES)) $(call test_objects,release)
	$(call link,release,$(TEST_LIBS))

$(FUZZERS): build/fuzzers/%: build/fuzz/tests/fuzz/%.o $(call test_objects,fuzz)
	$(call link,fuzz,$(FUZZER_LIBS))

RUN_C_TESTS := $(C_TESTS:build/tests/%=run-%)
RUN_FUZZERS := $(FUZZERS:build/fuzzers/%=run-%)

.PHONY: check test test-c test-sim test-mutants test-seeds test-js fuzz $(RUN_C_TESTS) $(RUN_FUZZERS)

$(RUN_C_TESTS): run-%: build/tests/%
	@printf '  %-7s %s\n' RUN $<
	$(Q)$<

test-c: $(RUN_C_TESTS)

test-sim: $(if $(SIM_SOURCES),build/sim)
	$(Q)$(if $(SIM_SOURCES),build/sim $(ARGS))

test-mutants: $(call objects,release,$(SIM_SOURCES)) $(call test_objects,release)
	$(Q)tests/sim/mutants '$(COMPILE_release) $(NATIVE_CPPFLAGS)' '$(TEST_LIBS)' $(filter %.o,$^)

# Inputs that reach new code collect in build/corpus, and inputs that fail in build/crashes.
FUZZ_SECONDS ?= 60
$(RUN_FUZZERS): run-%_fuzz: build/fuzzers/%_fuzz
	$(Q)mkdir -p build/corpus/$* build/crashes
	$(Q)$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 -print_final_stats=1 \
	    -artifact_prefix=build/crashes/$*- $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) \
	    $(ARGS) build/corpus/$* $(wildcard tests/fuzz/seeds/$*)

fuzz: $(RUN_FUZZERS)

# Among the seeds are inputs that once failed.
test-seeds: $(FUZZERS)
	$(Q)$(foreach name,$(FUZZERS:build/fuzzers/%_fuzz=%),\
	    build/fuzzers/$(name)_fuzz -runs=0 -timeout=60 -verbosity=0 tests/fuzz/seeds/$(name) &&) true

# Tests that start a browser, workerd or a package install, or that are named *.slow.test.mjs,
# are left out of `make check`.
JS_TESTS := $(filter-out tests/live/%,$(call find,tests,*.test.mjs))
SLOW_JS_TESTS := %.slow.test.mjs $(addprefix tests/,browser/% cloudflare/% vercel/% site/% package/%)
QUICK_JS_TESTS := $(filter-out $(SLOW_JS_TESTS),$(JS_TESTS))
run_js = $(if $1,NODE=$(NODE) scripts/test-js $(ARGS) $1)

test-js: dist | $(NPM_TESTS)
	$(Q)$(call run_js,$(or $(ONLY),$(JS_TESTS)))

check: all lint-format lint-js lint-types test-c | $(NPM_TESTS)
	$(Q)$(call run_js,$(QUICK_JS_TESTS))

test: all libraries $(if $(PROGRAM_SOURCES),build/cairn-asan) site lint test-c test-sim test-mutants \
    test-seeds | $(NPM_TESTS) $(TEST_TOOLS)
	$(Q)$(call run_js,$(JS_TESTS))

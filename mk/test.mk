# Tests, the simulator and the fuzzers.

TEST_CPPFLAGS := -Itests/c -Itests
build/%.o: NATIVE_CPPFLAGS += $(if $(filter tests/%,$<),$(TEST_CPPFLAGS))

SUPPORT_SOURCES := $(wildcard tests/c/support/*.c)
SIM_SOURCES := $(call find,tests/sim,*.c)
MARKDOWN_SOURCES := $(patsubst %,native/cli/screen/%.c,markdown markup table wrap legible terminal) \
    native/host/system.c $(call find,native/host/os,*.c)
C_TESTS := $(patsubst tests/c/%.c,build/tests/%,$(wildcard tests/c/*_test.c))
FUZZERS := $(patsubst tests/fuzz/%.c,build/fuzzers/%,$(wildcard tests/fuzz/*_fuzz.c))

# $(call test_objects,VARIANT) is what every test program links with.
test_objects = $(call core_objects,$1) $(call objects,$1,$(SUPPORT_SOURCES)) \
    $(call library_objects,$1,sqlite) $(LINK_SETTING)

# $(call c_tests,VARIANT,FOLDER) defines how the C tests are linked into FOLDER.
define c_tests
$$(C_TESTS:build/tests/%=$2/%): $2/%: build/$1/tests/c/%.o $$(call test_objects,$1)
	$$(call link,$1)

$2/sandbox_test: $$(call library_objects,$1,wasm-rt sandbox)
$2/markdown_test: $$(call objects,$1,$$(MARKDOWN_SOURCES)) $$(call library_objects,$1,md4c libuv)
endef

$(eval $(call c_tests,asan,build/tests))

build/sim: $(call objects,asan,$(SIM_SOURCES)) $(call test_objects,asan)
	$(call link,asan)

build/sim-fast: $(call objects,local,$(SIM_SOURCES)) $(call test_objects,local)
	$(call link,local)

$(FUZZERS): build/fuzzers/%: build/fuzz/tests/fuzz/%.o $(call test_objects,fuzz)
	$(call link,fuzz,-fsanitize=fuzzer)

# Programs on cairn_native.h, with the library under the sanitizers too. TSan watches only the code
# that threads share, which keeps its build short.
THREADED_SOURCES := $(call find,native/library native/sandbox,*.c) tests/library/server.c
LIBRARY_TESTS := $(addprefix build/tests/library/,sessions server server-tsan)
$(eval $(call variant,tsan,$(SYSTEM),$$(SANITIZER_CC) -O1 -g -fsanitize=thread -Werror,local))

build/tests/library/sessions: build/asan/examples/c/sessions.o
build/tests/library/server: build/asan/tests/library/server.o
$(filter-out %-tsan,$(LIBRARY_TESTS)): $(call host_objects,asan) $(OBJECTS_local_sqlite) $(LINK_SETTING)
	$(call link,asan,$(HOST_LIBS))

build/tests/library/server-tsan: $(call objects,tsan,$(THREADED_SOURCES)) $(OBJECTS_local_sqlite) $(LINK_SETTING) \
    $(filter-out $(call objects,local,$(THREADED_SOURCES)),$(call host_objects,local))
	$(call link,tsan,$(HOST_LIBS))

RUN_C_TESTS := $(C_TESTS:build/tests/%=run-%)
RUN_FUZZERS := $(FUZZERS:build/fuzzers/%=run-%)

.PHONY: check test test-c test-sim test-mutants test-seeds test-js check-js check-python test-python test-python-asan test-chaos fuzz \
    $(RUN_C_TESTS) $(RUN_FUZZERS)

$(RUN_C_TESTS): run-%: build/tests/%
	@printf '  %-7s %s\n' RUN $<
	$(Q)$<

test-c: $(RUN_C_TESTS)

test-sim: build/sim
	$(Q)build/sim $(ARGS)

test-mutants: $(call objects,local,$(SIM_SOURCES)) $(call test_objects,local)
	$(Q)tests/sim/mutants '$(COMPILE_local) $(NATIVE_CPPFLAGS) $(TEST_CPPFLAGS)' '$(SYSTEM_LIBS_$(SYSTEM))' \
	    $(filter %.o,$^)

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

# Tests that compile C name SQLite and libcurl as users would. scripts/test-js has the compiler look
# here, for the systems that lack their development packages. open.o is libcairn with nothing hidden.
build/tests/sdk/.ready: $(call host_objects,local) $(OBJECTS_local_sqlite) $(LINK_SETTING) | $(BINUTILS)
	$(Q)rm -rf $(@D); mkdir -p $(@D)
	$(Q)cp -R $(SQLITE_DIR)/sqlite3.h $(CURL_DIR)/include/curl $(@D)
	$(Q)$(if $(filter /%,$(CURL_LIBS)),ln -s $(CURL_LIBS) $(@D)/libcurl.so)
	$(Q)build/tools/ar rcs $(@D)/libsqlite3.a $(OBJECTS_local_sqlite)
	$(Q)build/tools/ld -r $(filter %.o,$^) -o $(@D)/open.o
	@touch $@

# Tests that start a browser, workerd, Postgres or a package install, or that are named *.slow.test.mjs,
# are left out of `make check`.
JS_TESTS := $(filter-out tests/live/% tests/release/%,$(call find,tests,*.test.mjs))
SLOW_JS_TESTS := %.slow.test.mjs $(addprefix tests/,browser/% cloudflare/% vercel/% site/% package/% desk/% \
    postgres/% inspector/% chaos/%)
QUICK_JS_TESTS := $(filter-out $(SLOW_JS_TESTS),$(JS_TESTS))
run_js = $(if $1,NODE=$(NODE) scripts/test-js $(ARGS) $1)

test-js: dist | $(NPM_TESTS)
	$(Q)$(call run_js,$(or $(ONLY),$(JS_TESTS)))

# Tests with the mark `slow` are left out of `make check`, and of the run under the sanitizers.
PYTHON_TEST_NEEDS := python-dev all | $(TEST_TOOLS)
QUICK_PYTHON_TESTS := -m 'not slow'
run_python = NODE=$(NODE) scripts/test-python $1

check-python: $(PYTHON_TEST_NEEDS)
	$(Q)$(call run_python,$(QUICK_PYTHON_TESTS))

test-python: $(PYTHON_TEST_NEEDS) $(POSTGRES_TOOLS)
	$(Q)$(call run_python,$(ARGS) $(ONLY))

test-python-asan: build/asan/_core.abi3.so $(PYTHON_TEST_NEEDS)
	$(Q)SANITIZER_RUNTIME=$$($(SANITIZER_CC) -print-file-name=libclang_rt.asan-$(CPU).so) \
	    $(call run_python,$(QUICK_PYTHON_TESTS) $(ARGS) $(ONLY))

TURNS ?= 10000
test-chaos: dist | $(NPM_TESTS) $(POSTGRES_TOOLS)
	$(Q)TURNS=$(TURNS) $(call run_js,--test-timeout=86400000 tests/chaos)

# The Python tests mostly wait, so they run beside the rest.
check: check-python check-js

check-js: all lint-format lint-layers lint-js lint-types lint-python test-c | $(TEST_TOOLS)
	$(Q)$(call run_js,$(QUICK_JS_TESTS))

test: all libraries build/cairn-asan site lint cross test-c test-sim test-mutants test-seeds \
    python test-python $(if $(filter linux,$(SYSTEM)),test-python-asan) build/tests/sdk/.ready \
    $(LIBRARY_TESTS) | $(NPM_TESTS) $(TEST_TOOLS) $(POSTGRES_TOOLS)
	$(Q)$(call run_js,$(JS_TESTS))

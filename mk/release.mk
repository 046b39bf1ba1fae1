# What is built for other machines: the release, and the proof that the code compiles for macOS.

RELEASE_TARGETS := x86_64-linux aarch64-linux
RELEASE_FLAGS := -O2 -g0 -s -fPIC -fvisibility=hidden -Werror -Wno-unused-command-line-argument

$(foreach cpu,$(RELEASE_TARGETS:-linux=),$(eval \
    $(call variant,$(cpu)-linux,linux,$(call zig,cc,$(cpu)-$(ZIG_TARGET_linux)) $(RELEASE_FLAGS))))
$(eval $(call variant,aarch64-macos,macos,$(call zig,cc,aarch64-$(ZIG_TARGET_macos)) -O0 -g0 -Werror))

# The linker needs only the names in the other machine's libraries. These stubs have no symbol
# versions, so that the program loads any distribution's libcurl.
STUBS_linux := libcurl.so
STUBS_macos := libcurl.dylib libiconv.dylib
NAME_libcurl.so := -Wl,-soname,libcurl.so.4
NAME_libcurl.dylib := -install_name /usr/lib/libcurl.4.dylib
NAME_libiconv.dylib := -install_name /usr/lib/libiconv.2.dylib

build/generated/libcurl.c: | $(CURL_SOURCE)
	$(call step,STUB)
	$(Q)sed -n 's/^curl_.*/void &(void) {}/p' $(CURL_DIR)/lib/libcurl.def >$@

build/generated/libiconv.c:
	$(call step,STUB)
	$(Q)printf 'void %s(void) {}\n' iconv iconv_open iconv_close >$@

define cross_program
STUBS_$1 := $$(STUBS_$$(SYSTEM_$1):%=build/$1/%)

$$(STUBS_$1): build/$1/%$$(suffix $$(firstword $$(STUBS_$1))): build/generated/%.c $$(SETTING_$1) \
    | $$(ZIG_SOURCE)
	$$(call step,LINK)
	$$(Q)$$(filter-out -fvisibility=hidden,$$(COMPILE_$1)) -shared $$(NAME_$$(@F)) $$< -o $$@

build/$1/cairn: $$(call program_objects,$1) $$(STUBS_$1) $$(LINK_SETTING)
	$$(call link,$1,-pie -Lbuild/$1 $$(patsubst lib%,-l%,$$(basename $$(notdir $$(STUBS_$1)))))

$$(eval $$(call c_tests,$1,build/$1/tests))
$$(eval $$(call extension,$1))
endef

$(foreach target,$(RELEASE_TARGETS) aarch64-macos,$(eval $(call cross_program,$(target))))

.PHONY: cross release test-release

cross: build/aarch64-macos/cairn build/aarch64-macos/_core.abi3.so $(C_TESTS:build/%=build/aarch64-macos/%) \
    $(call objects,aarch64-macos,$(SIM_SOURCES) $(call find,tests/fuzz examples/c,*.c))

RELEASE_ARCHIVES := $(RELEASE_TARGETS:%=build/release/cairn-$(VERSION)-%.tar.gz)
RELEASE_PACKAGE := build/release/cairn-agent-$(VERSION).tgz
MANYLINUX := manylinux_$(subst .,_,$(ZIG_TARGET_linux:linux-gnu.%=%))
RELEASE_WHEEL := build/release/cairn_agent-$(VERSION)-cp310-abi3-$(MANYLINUX)_%.whl
RELEASE_WHEELS := $(RELEASE_TARGETS:%-linux=$(RELEASE_WHEEL))

# Each unpacks into one folder, laid out like a PREFIX.
$(RELEASE_ARCHIVES): build/release/cairn-$(VERSION)-%.tar.gz: build/%/cairn $(MAN_PAGE) $(NOTICES) mk/release.txt
	$(call step,TAR)
	$(Q)set -e; name=cairn-$(VERSION)-$*; top=build/$*/$$name; rm -rf $$top; \
	    install -d $$top/bin $$top/share/man/man1; install -m 755 $< $$top/bin; \
	    install -m 644 $(MAN_PAGE) $$top/share/man/man1; install -m 644 $(NOTICES) $$top; \
	    install -m 644 mk/release.txt $$top/README; \
	    tar -czf $@ --owner=0 --group=0 --numeric-owner -C build/$* $$name

$(RELEASE_PACKAGE): dist
	$(call step,PACK)
	$(Q)npm pack --ignore-scripts --loglevel=error --pack-destination $(@D) >/dev/null

$(RELEASE_WHEELS): $(RELEASE_WHEEL): build/%-linux/_core.abi3.so FORCE | $(PYTHON_DEV)
	$(call step,WHEEL)
	$(Q)$(call wheel,$*-linux,$(@D),$(MANYLINUX)_$*) >/dev/null

release: $(RELEASE_ARCHIVES) $(RELEASE_PACKAGE) $(RELEASE_WHEELS)
	$(Q)cd build/release && $(if $(filter macos,$(SYSTEM)),shasum -a 256,sha256sum) $(^F) >SHA256SUMS
	@echo 'The release is in build/release:'; cat build/release/SHA256SUMS

test-release: release | $(NPM_TESTS) $(BINUTILS) $(PYTHON_DEV)
	$(Q)$(call run_js,--test-timeout=1200000 tests/release)

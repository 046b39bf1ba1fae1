# The program and the libraries. Each variant of the native code has its own folder of objects.

CFLAGS ?= -O2 -g
NATIVE_CPPFLAGS = $(CORE_CPPFLAGS) -Inative -D_GNU_SOURCE -D_DARWIN_C_SOURCE $(LIBRARY_CPPFLAGS) \
    $(SANDBOX_HOST_CPPFLAGS) $(CPPFLAGS)
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

SYSTEM_LIBS_linux := -lpthread -ldl -lm
HOST_LIBS := $(CURL_LIBS) $(if $(filter macos,$(SYSTEM)),-liconv)
DROP_UNUSED_linux := -Wl,--gc-sections
DROP_UNUSED_macos := -Wl,-dead_strip

core_objects = $(call objects,$1,$(CORE_SOURCES)) build/$1/yyjson.o
host_objects = $(call core_objects,$1) $(call objects,$1,$(HOST_SOURCES)) \
    $(call library_objects,$1,libuv wslay libmd wasm-rt sandbox)
program_objects = $(call host_objects,$1) $(call objects,$1,$(PROGRAM_SOURCES)) \
    $(call library_objects,$1,sqlite libedit md4c)

LINK_SETTING := $(call setting,link,$(CORE_SOURCES) $(HOST_SOURCES) $(PROGRAM_SOURCES) $(LDFLAGS) \
    $(CURL_LIBS) $(SQLITE_LIBS))

# $(call link,VARIANT,FLAGS) is the recipe that links a target's objects.
define link
$(call step,LINK)
$(Q)$(COMPILE_$1) $(LDFLAGS) $(DROP_UNUSED_$(SYSTEM_$1)) $(filter %.o,$^) $2 $(SYSTEM_LIBS_$(SYSTEM_$1)) -o $@
endef

# $(call variant,NAME,SYSTEM,COMPILER,LIBRARIES_OF) defines how build/NAME is compiled. It takes
# the libraries' objects from the variant LIBRARIES_OF, if there is one.
define variant
SYSTEM_$1 := $2
COMPILE_$1 := $3
LIBRARIES_OF_$1 := $4
SETTING_$1 := $$(call setting,$1,$$(COMPILE_$1) $$(NATIVE_CPPFLAGS))

build/$1/%.o: %.c $$(SETTING_$1) | $$(call needs,$$(COMPILE_$1)) $$(YYJSON_SOURCE) $$(LIBRARY_SOURCES)
	$$(call step,CC)
	$$(Q)$$(call cached,$$(COMPILE_$1)) $$(NATIVE_CPPFLAGS) $$(WARNINGS) -MMD -MP -c $$< -o $$@

build/$1/yyjson.o: $$(SETTING_$1) | $$(call needs,$$(COMPILE_$1)) $$(YYJSON_SOURCE)
	$$(call step,CC)
	$$(Q)$$(call cached,$$(COMPILE_$1)) $$(YYJSON_DEFINES) -w -c $$(YYJSON_DIR)/yyjson.c -o $$@

$$(call objects,$1,native/sandbox/instances.c native/sandbox/worker.c tests/c/sandbox_test.c): $$(SANDBOX_HEADERS)
$$(foreach name,$$(if $4,,$$(LIBRARIES)),$$(eval $$(call library,$1,$$(name))))
endef

$(eval $(call variant,local,$(SYSTEM),$$(CC) $$(CFLAGS) -fPIC -fvisibility=hidden))
$(eval $(call variant,asan,$(SYSTEM),$$(SANITIZER_CC) $$(SANITIZE) -fPIC -Werror,local))
$(eval $(call variant,fuzz,$(SYSTEM),$$(COMPILE_asan) -fsanitize=fuzzer-no-link,local))

build/cairn: $(call program_objects,local) $(LINK_SETTING)
	$(call link,local,$(HOST_LIBS))

build/cairn-asan: $(call program_objects,asan) $(LINK_SETTING)
	$(call link,asan,$(HOST_LIBS))

LIBCAIRN_OBJECTS := $(call host_objects,local) $(if $(SQLITE_LIBS),,$(call library_objects,local,sqlite))
LIBCAIRN_LIBS := $(SQLITE_LIBS) $(HOST_LIBS)

MAJOR := $(firstword $(subst ., ,$(VERSION)))
ifeq ($(SYSTEM),macos)
SHARED_LIBRARY := libcairn.dylib
SONAME := libcairn.$(MAJOR).dylib
SHARED_FLAGS := -dynamiclib -install_name @rpath/$(SONAME)
else
SHARED_LIBRARY := libcairn.so
SONAME := libcairn.so.$(MAJOR)
# A thread of the sandbox may outlive its agent by a moment, so the library is never unloaded.
SHARED_FLAGS := -shared -Wl,-soname,$(SONAME) -Wl,--no-undefined -Wl,-z,nodelete
endif

build/$(SHARED_LIBRARY): $(LIBCAIRN_OBJECTS) $(LINK_SETTING)
	$(call link,local,$(SHARED_FLAGS) $(LIBCAIRN_LIBS))
	$(Q)ln -sf $(@F) build/$(SONAME)

# An archive ignores visibility, so its objects are joined into one whose hidden symbols are local.
# Apple's linker makes them so by itself.
build/libcairn.a: $(LIBCAIRN_OBJECTS) $(LINK_SETTING) | $(BINUTILS)
	$(call step,AR)
	$(Q)build/tools/ld -r $(filter %.o,$^) -o build/local/libcairn.o
	$(Q)$(if $(filter linux,$(SYSTEM)),build/tools/objcopy --localize-hidden build/local/libcairn.o)
	$(Q)rm -f $@ && build/tools/ar rcs $@ build/local/libcairn.o

.PHONY: program libraries
program: build/cairn
libraries: build/libcairn.a build/$(SHARED_LIBRARY)

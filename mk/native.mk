# The program and the libraries. Each variant of the native code has its own folder of objects.
#
# mk/sandbox.mk supplies the translated sandbox through SANDBOX_OBJECTS, with the flags that find
# its headers in SANDBOX_HOST_CPPFLAGS and the generated ones among them in SANDBOX_HEADERS.

CFLAGS ?= -O2 -g
SANITIZER_CC ?= clang-14
SQLITE_LIBS ?= -lsqlite3
# libcurl and libedit are loaded when they are needed: see native/host/lazy.h.
HOST_LIBS ?= $(SQLITE_LIBS) -luv -lwslay -lnettle -lpthread -lm
PROGRAM_LIBS ?= $(HOST_LIBS)
# See native/cli/footprint.c.
PROGRAM_FLAGS := -Wl,--export-dynamic-symbol=_gnutls_global_init_skip

NATIVE_CPPFLAGS = $(CORE_CPPFLAGS) -Inative -D_GNU_SOURCE $(SANDBOX_HOST_CPPFLAGS) $(CPPFLAGS)
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

COMPILE_release = $(CC) $(CFLAGS) -fPIC -fvisibility=hidden
COMPILE_asan = $(SANITIZER_CC) $(SANITIZE) -Werror
COMPILE_fuzz = $(COMPILE_asan) -fsanitize=fuzzer-no-link

# $(call variant,NAME,TOOLS) defines how build/NAME is compiled.
define variant
SETTING_$1 := $$(call setting,$1,$$(COMPILE_$1) $$(NATIVE_CPPFLAGS))

build/$1/%.o: %.c $$(SETTING_$1) | $2 $$(YYJSON_SOURCE)
	$$(call step,CC)
	$$(Q)$$(CCACHE) $$(COMPILE_$1) $$(NATIVE_CPPFLAGS) $$(WARNINGS) -MMD -MP -c $$< -o $$@

build/$1/yyjson.o: $$(SETTING_$1) | $2 $$(YYJSON_SOURCE)
	$$(call step,CC)
	$$(Q)$$(CCACHE) $$(COMPILE_$1) $$(YYJSON_DEFINES) -w -c $$(YYJSON_DIR)/yyjson.c -o $$@

$$(call objects,$1,$$(HOST_SOURCES) $$(PROGRAM_SOURCES)): | $$(NATIVE_TOOLS)
$$(call objects,$1,$$(PROGRAM_SOURCES)): | $$(SANDBOX_HEADERS)
endef

$(eval $(call variant,release,$(NATIVE_TOOLS)))
$(eval $(call variant,asan,$(SANITIZER_TOOLS)))
$(eval $(call variant,fuzz,$(SANITIZER_TOOLS)))

core_objects = $(call objects,$1,$(CORE_SOURCES)) build/$1/yyjson.o
library_objects = $(call core_objects,$1) $(call objects,$1,$(HOST_SOURCES))
program_objects = $(call library_objects,$1) $(call objects,$1,$(PROGRAM_SOURCES)) \
    $(SANDBOX_OBJECTS)

LINK_SETTING := $(call setting,link,$(call program_objects,release) $(LDFLAGS) $(PROGRAM_LIBS))

# $(call link,VARIANT,LIBRARIES) is the recipe that links a target's objects.
define link
$(call step,LINK)
$(Q)$(COMPILE_$1) $(LDFLAGS) $(filter %.o,$^) $2 -o $@
endef

build/cairn: $(call program_objects,release) $(LINK_SETTING)
	$(call link,release,$(PROGRAM_FLAGS) $(PROGRAM_LIBS))

build/cairn-asan: $(call program_objects,asan) $(LINK_SETTING)
	$(call link,asan,$(PROGRAM_FLAGS) $(PROGRAM_LIBS))

SONAME := libcairn.so.$(firstword $(subst ., ,$(VERSION)))
SHARED_FLAGS := -shared -Wl,-soname,$(SONAME) -Wl,--no-undefined

build/libcairn.so: $(call library_objects,release) $(LINK_SETTING)
	$(call link,release,$(SHARED_FLAGS) $(HOST_LIBS))
	$(Q)ln -sf $(@F) build/$(SONAME)

# An archive ignores visibility, so its objects are joined into one whose hidden symbols are local.
build/libcairn.a: $(call library_objects,release) $(LINK_SETTING)
	$(call step,AR)
	$(Q)$(LD) -r $(filter %.o,$^) -o build/release/libcairn.o
	$(Q)objcopy --localize-hidden build/release/libcairn.o
	$(Q)rm -f $@ && $(AR) rcs $@ build/release/libcairn.o

.PHONY: program libraries
program: $(if $(PROGRAM_SOURCES),build/cairn)
libraries: build/libcairn.a build/libcairn.so

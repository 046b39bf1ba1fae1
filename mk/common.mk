# Helpers, and the sources and flags that every build of the C code shares.

Q := $(if $(V),,@)

# Only some shells expand the ~ in PREFIX=~/.local, and completion adds a slash.
$(foreach name,DEPS ZIG_DIR YYJSON_DIR QUICKJS_DIR DESTDIR PREFIX BINDIR LIBDIR INCLUDEDIR MANDIR DOCDIR, \
    $(if $($(name)),$(eval override $(name) := $$(patsubst ~/%,$$(HOME)/%,$$($(name):%/=%)))))

# $(call step,LABEL) opens a recipe: it names the target and makes its folder.
step = @printf '  %-7s %s\n' '$1' '$@'; mkdir -p $(@D)

# $(call find,FOLDERS,PATTERN) lists matching files at any depth.
find = $(if $(wildcard $1),$(sort $(shell find $(wildcard $1) -name '$2' -type f)))

# $(call objects,VARIANT,SOURCES) names the objects of SOURCES under build/VARIANT.
objects = $(patsubst %.c,build/$1/%.o,$2)

# $(call setting,NAME,TEXT) names a file that is rewritten whenever TEXT changes. A target that
# depends on it notices new flags and deleted sources, which timestamps alone miss.
setting = build/settings/$1$(if $(DRY_RUN)$(call same,$(strip $(file <build/settings/$1)),$(strip : $2)),,$(strip \
    $(shell mkdir -p build/settings)$(file >build/settings/$1,: $2)))
DRY_RUN := $(findstring n,$(filter-out -%,$(firstword $(MAKEFLAGS))))
same = $(and $(findstring $1,$2),$(findstring $2,$1))

# Reached only when `clean` runs before another goal.
build/settings/%:
	@mkdir -p $(@D); touch $@

WASM_ENTRY_SOURCES := $(call find,core/wasm,*.c)
CORE_SOURCES := $(filter-out $(WASM_ENTRY_SOURCES),$(call find,core,*.c))
HOST_SOURCES := $(call find,native/host native/sandbox native/tools native/library,*.c)
PROGRAM_SOURCES := $(call find,native/cli native/hand native/mcp,*.c)

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef \
    -Wformat=2 -Wno-format-nonliteral -Wno-missing-field-initializers

# Without forced inlining yyjson is half the size and parses as fast. An empty yyjson_api keeps
# its symbols out of libcairn's exports.
YYJSON_DEFINES := -Dyyjson_inline=inline -Dyyjson_api= -DYYJSON_DISABLE_NON_STANDARD \
    -DYYJSON_DISABLE_UTILS -DYYJSON_DISABLE_WRITER
CORE_CPPFLAGS = -std=c17 -Iinclude -Icore -isystem $(YYJSON_DIR) $(YYJSON_DEFINES)

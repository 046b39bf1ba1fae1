# Other people's code in the native binaries. It is compiled from pinned sources and linked in, so
# every machine runs what was tested. Only libcurl is the system's: it carries TLS and its updates.
#
# For each NAME: NAME_FROM is its folder, NAME_UNITS and NAME_UNITS_<system> are its C files, and
# NAME_FLAGS is how they are compiled. NAME_NEEDS is made first.

LIBRARIES := sqlite libuv wslay libmd libedit md4c wasm-rt sandbox

sqlite_FROM := $(SQLITE_DIR)
sqlite_NEEDS := $(SQLITE_SOURCE)
sqlite_UNITS := sqlite3
sqlite_FLAGS := -DSQLITE_OMIT_LOAD_EXTENSION -DSQLITE_DEFAULT_MEMSTATUS=0 \
    -DSQLITE_ENABLE_LOCKING_STYLE=0 -DSQLITE_ENABLE_DBPAGE_VTAB
sqlite_FLAGS_linux := -DHAVE_FDATASYNC

libuv_FROM := $(LIBUV_DIR)/src
libuv_NEEDS := $(LIBUV_SOURCE)
libuv_UNITS := fs-poll idna inet random strscpy strtok thread-common threadpool timer uv-common \
    uv-data-getter-setters version $(addprefix unix/,async core dl fs getaddrinfo getnameinfo loop \
        loop-watcher pipe poll process proctitle random-devurandom signal stream tcp thread tty udp)
libuv_UNITS_linux := $(addprefix unix/,linux procfs-exepath random-getrandom random-sysctl-linux)
libuv_UNITS_macos := $(addprefix unix/,bsd-ifaddrs darwin darwin-proctitle fsevents kqueue \
    random-getentropy)
libuv_FLAGS := -I$(LIBUV_DIR)/include -I$(LIBUV_DIR)/src -DUV_EXTERN= -D_GNU_SOURCE -fno-strict-aliasing
libuv_FLAGS_macos := -D_DARWIN_UNLIMITED_SELECT

wslay_FROM := $(WSLAY_DIR)
wslay_NEEDS := $(WSLAY_SOURCE)
wslay_UNITS := $(addprefix wslay_,event frame net queue)
wslay_FLAGS := -I$(WSLAY_DIR)/includes -DWSLAY_VERSION -DHAVE_ARPA_INET_H

libmd_FROM := $(LIBMD_DIR)/src
libmd_NEEDS := $(LIBMD_SOURCE)
libmd_UNITS := sha1 sha2
libmd_FLAGS := -I$(LIBMD_DIR)/include -Imk/config/libmd

libedit_FROM := $(LIBEDIT_DIR)
libedit_NEEDS := build/generated/libedit/func.h
libedit_UNITS := chared chartype common el eln emacs hist history historyn keymacro literal map parse \
    prompt read reallocarr refresh search sig strlcat strlcpy terminal tokenizer tty unvis vi vis
libedit_FLAGS := -Imk/config/libedit -Ibuild/generated/libedit -I$(LIBEDIT_DIR) -Inative -D_GNU_SOURCE

# Its tables of commands.
build/generated/libedit/func.h: $(call setting,libedit,$(LIBEDIT_DIR)) | $(LIBEDIT_SOURCE)
	$(call step,AWK)
	$(Q)list() { AWK=awk sh $(LIBEDIT_DIR)/makelist "$$@"; }; set -e; \
	    $(foreach name,vi emacs common,list -h $(LIBEDIT_DIR)/$(name).c >$(@D)/$(name).h;) \
	    list -bh $(patsubst %,$(LIBEDIT_DIR)/%.c,vi emacs common) >$(@D)/help.h; \
	    list -fh $(patsubst %,$(@D)/%.h,vi emacs common) >$(@D)/fcns.h; \
	    list -fc $(patsubst %,$(@D)/%.h,vi emacs common) >$@

md4c_FROM := $(MD4C_DIR)
md4c_NEEDS := $(MD4C_SOURCE)
md4c_UNITS := md4c

wasm-rt_FROM := $(WABT_DIR)/wasm2c
wasm-rt_NEEDS := $(WABT_SOURCE)
wasm-rt_UNITS := wasm-rt-impl wasm-rt-mem-impl wasm-rt-exceptions-impl
wasm-rt_FLAGS := -fPIC $(SANDBOX_HOST_CPPFLAGS)

# wasm2c needs exact floating point and real calls to keep WebAssembly's meaning.
sandbox_FROM := build/wasm2c
sandbox_NEEDS := build/wasm2c/sandbox.c
sandbox_UNITS := sandbox
sandbox_FLAGS := $(wasm-rt_FLAGS) -fno-optimize-sibling-calls -fno-strict-aliasing -ffp-contract=off

LIBRARY_SOURCES := $(SQLITE_SOURCE) $(LIBUV_SOURCE) $(WSLAY_SOURCE) $(LIBMD_SOURCE) $(LIBEDIT_SOURCE) \
    $(MD4C_SOURCE) $(CURL_SOURCE)
LIBRARY_CPPFLAGS := -DWSLAY_VERSION $(addprefix -isystem ,$(SQLITE_DIR) $(LIBUV_DIR)/include \
    $(WSLAY_DIR)/includes $(LIBMD_DIR)/include $(LIBEDIT_DIR) $(MD4C_DIR) $(CURL_DIR)/include)

# $(call library,VARIANT,NAME) defines how NAME is compiled into build/VARIANT/NAME.
define library
FLAGS_$1_$2 := $$(COMPILE_$1) -g0 -w -ffunction-sections -fdata-sections $$($2_FLAGS) \
    $$($2_FLAGS_$$(SYSTEM_$1))
OBJECTS_$1_$2 := $$(patsubst %,build/$1/$2/%.o,$$($2_UNITS) $$($2_UNITS_$$(SYSTEM_$1)))

$$(OBJECTS_$1_$2): build/$1/$2/%.o: $$(call setting,$1-$2,$$(FLAGS_$1_$2) $$($2_FROM)) \
    $$(filter build/%,$$($2_NEEDS)) $$(wildcard mk/config/$2/*) | $$($2_NEEDS) $$(call needs,$$(COMPILE_$1))
	$$(call step,CC)
	$$(Q)$$(call cached,$$(FLAGS_$1_$2)) -c $$($2_FROM)/$$*.c -o $$@
endef

# $(call library_objects,VARIANT,NAMES). Sanitizers watch cairn's code only.
library_objects = $(foreach name,$2,$(OBJECTS_$(or $(LIBRARIES_OF_$1),$1)_$(name)))

# Without its development package, libcurl has only the name with its version. Debian's git brings
# the one that is built on GnuTLS.
CURL_LIBS ?= $(firstword $(foreach name,libcurl.so.4 libcurl-gnutls.so.4, \
    $(wildcard $(addsuffix /$(name),/usr/lib/$(CPU)-linux-gnu /usr/lib64 /usr/lib))) -lcurl)

# Most systems' SQLite has the WAL-reset bug, so libcairn takes one only if this names it.
SQLITE_LIBS ?=

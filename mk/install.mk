# Installation of the program and the C library.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/cairn

PUBLIC_HEADERS := $(wildcard include/*.h)
MAN_PAGE := $(wildcard docs/cairn.1)
NOTICES := LICENSE THIRD-PARTY-NOTICES.md

.PHONY: install uninstall

install: build/cairn libraries
	$(Q)install -D -m 755 -t "$(DESTDIR)$(BINDIR)" build/cairn
	$(Q)install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" $(PUBLIC_HEADERS)
	$(Q)install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" build/libcairn.a
	$(Q)install -m 644 build/libcairn.so "$(DESTDIR)$(LIBDIR)/libcairn.so.$(VERSION)"
	$(Q)ln -sf libcairn.so.$(VERSION) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	$(Q)ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libcairn.so"
	$(Q)printf '%s\n' 'libdir=$(LIBDIR)' 'includedir=$(INCLUDEDIR)' '' 'Name: cairn' \
	    'Description: A durable runtime for AI agents' 'Version: $(VERSION)' \
	    'Cflags: -I$${includedir}' 'Libs: -L$${libdir} -lcairn' 'Libs.private: $(HOST_LIBS)' \
	    | install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/cairn.pc"
	$(Q)install -D -m 644 -t "$(DESTDIR)$(DOCDIR)" $(NOTICES)
	$(Q)$(if $(MAN_PAGE),install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" $(MAN_PAGE))
	@echo "Installed cairn $(VERSION) in $(DESTDIR)$(PREFIX)"

uninstall:
	$(Q)rm -f "$(DESTDIR)$(BINDIR)/cairn" "$(DESTDIR)$(MANDIR)/man1/cairn.1" \
	    $(foreach name,$(notdir $(PUBLIC_HEADERS)),"$(DESTDIR)$(INCLUDEDIR)/$(name)") \
	    $(foreach name,$(NOTICES),"$(DESTDIR)$(DOCDIR)/$(name)") \
	    $(foreach name,libcairn.a libcairn.so $(SONAME) libcairn.so.$(VERSION) pkgconfig/cairn.pc, \
	        "$(DESTDIR)$(LIBDIR)/$(name)")

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# libibdm and the ibdm command.  They need a C compiler, libibumad and libibverbs.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
O ?= build
CFLAGS ?= -O2 -g

VERSION := $(shell sed -n 's/^.define IBDM_VERSION "\(.*\)"/\1/p' include/ibdm.h)
# Debian's ibutils has an unrelated library under the name libibdm.so.1.
SONAME := libibdevmgt.so.1
LIBRARY := libibdevmgt.so.$(VERSION)
FLAGS := -std=gnu11 -D_GNU_SOURCE -Iinclude -fPIC -Wall -Wextra -Wno-unused-parameter
LIBS := -libumad -libverbs
LIB_OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard lib/*.c))
CLI_OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard cli/*.c))

.PHONY: all install uninstall clean
.DELETE_ON_ERROR:

all: $(O)/ibdm $(O)/$(LIBRARY)

$(O)/%.o: %.c $(wildcard */*.h) Makefile
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

$(O)/$(LIBRARY): $(LIB_OBJECTS) libibdm.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),--version-script,libibdm.map \
		-Wl,--no-undefined -o $@ $(LIB_OBJECTS) $(LIBS)

# The command holds the library, and so runs from any prefix without ldconfig.
$(O)/ibdm: $(CLI_OBJECTS) $(LIB_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

install: all
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(O)/ibdm
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(O)/$(LIBRARY)
	ln -sf $(LIBRARY) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libibdevmgt.so"
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" include/ibdm.h
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" ibdm.1
	install -D -m 644 libibdm.pc.in "$(DESTDIR)$(LIBDIR)/pkgconfig/libibdm.pc"
	sed -i -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|' "$(DESTDIR)$(LIBDIR)/pkgconfig/libibdm.pc"

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/ibdm" "$(DESTDIR)$(INCLUDEDIR)/ibdm.h" "$(DESTDIR)$(MANDIR)/man1/ibdm.1" \
		$(patsubst %,"$(DESTDIR)$(LIBDIR)/%",$(LIBRARY) $(SONAME) libibdevmgt.so pkgconfig/libibdm.pc)

clean:
	rm -f $(O)/ibdm $(O)/libibdevmgt.so.* $(LIB_OBJECTS) $(CLI_OBJECTS)

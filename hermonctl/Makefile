# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# hermonctl.  It needs a C compiler, libibverbs and zlib.

PREFIX ?= /usr/local
SBINDIR ?= $(PREFIX)/sbin
MANDIR ?= $(PREFIX)/share/man
UDEVDIR ?= $(PREFIX)/lib/udev
O ?= build
CFLAGS ?= -O2 -g

FLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra
OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard *.c))

.PHONY: all install uninstall clean
.DELETE_ON_ERROR:

all: $(O)/hermonctl

$(O)/%.o: %.c hermonctl.h ../include/hermon_version.h Makefile
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

$(O)/hermonctl: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -libverbs -lz

install: all
	install -D -m 755 -t "$(DESTDIR)$(SBINDIR)" $(O)/hermonctl
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man8" hermonctl.8
	install -D -m 644 -t "$(DESTDIR)$(UDEVDIR)/rules.d" 76-hermon.rules

uninstall:
	rm -f "$(DESTDIR)$(SBINDIR)/hermonctl" "$(DESTDIR)$(MANDIR)/man8/hermonctl.8" \
		"$(DESTDIR)$(UDEVDIR)/rules.d/76-hermon.rules"

clean:
	rm -f $(O)/hermonctl $(OBJECTS)

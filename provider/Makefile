# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The native libibverbs provider.  RDMA_CORE names the source of the installed
# rdma-core, since no package has the headers for providers.

LIBDIR ?= $(shell pkg-config --variable=libdir libibverbs)
SYSCONFDIR ?= /etc
O ?= build
CFLAGS ?= -O2 -g

ifeq ($(filter clean uninstall,$(MAKECMDGOALS)),)
ifeq ($(wildcard $(RDMA_CORE)/libibverbs/driver.h),)
$(error RDMA_CORE must name rdma-core's source: on Debian, "apt-get source rdma-core" fetches it)
endif
setting = $(shell sed -n 's/^set($1 "\(.*\)")/\1/p' $(RDMA_CORE)/CMakeLists.txt)
VERSION := $(call setting,PACKAGE_VERSION)
ABI := $(call setting,IBVERBS_PABI_VERSION)
INSTALLED := $(shell pkg-config --modversion libibverbs)
ifeq ($(filter %.$(VERSION),$(INSTALLED)),)
$(error $(RDMA_CORE) holds rdma-core $(VERSION), but the installed libibverbs is "$(INSTALLED)")
endif
endif

LIBRARY := libhermon-rdmav$(ABI).so
INCLUDES := -Ikernel -I../include $(addprefix -isystem ,$(O)/include $(RDMA_CORE)/kernel-headers $(RDMA_CORE))
FLAGS := -std=gnu11 -D_GNU_SOURCE -fPIC -fvisibility=hidden -fno-strict-aliasing \
	-Wall -Wextra -Wno-unused-parameter
OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard *.c))
GENERATED := $(addprefix $(O)/include/,config.h kernel-abi/ib_user_verbs.h kernel-abi/mlx4-abi.h)
STOCK_CONFIG := $(DESTDIR)$(SYSCONFDIR)/libibverbs.d/mlx4.driver

.PHONY: all install install-default uninstall clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(O)/$(LIBRARY)

# What rdma-core's own configuration would give the few headers that are needed
$(O)/include/config.h: $(RDMA_CORE)/buildlib/config.h.in Makefile
	@mkdir -p $(@D)
	ln -sfn $(abspath $(RDMA_CORE))/libibverbs $(@D)/infiniband
	sed -e 's/@PACKAGE_VERSION@/$(VERSION)/; s/@IBVERBS_PABI_VERSION@/$(ABI)/' \
		-e 's/@SIZEOF_LONG_CODE@/#define SIZEOF_LONG __SIZEOF_LONG__/' \
		-e 's/@IOCTL_MODE_NUM@/3/; /^#cmakedefine/d' $< >$@

$(O)/include/kernel-abi/%.h: $(RDMA_CORE)/kernel-headers/rdma/%.h
	@mkdir -p $(@D)
	python3 $(RDMA_CORE)/buildlib/make_abi_structs.py $< $@

$(O)/%.o: %.c $(wildcard *.h kernel/*/*.h ../include/hw/*.h) $(GENERATED)
	$(CC) $(FLAGS) $(INCLUDES) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

$(O)/$(LIBRARY): $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,--no-undefined -o $@ $^ -libverbs

install: all
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)/libibverbs" $(O)/$(LIBRARY)

# libibverbs reads its directory in no order, but tries the lines of one file from the last.
install-default: install
	grep -qx 'driver hermon' "$(STOCK_CONFIG)" || sed -i '$$a driver hermon' "$(STOCK_CONFIG)"

uninstall:
	rm -f "$(DESTDIR)$(LIBDIR)"/libibverbs/libhermon-rdmav*.so
	! grep -qsx 'driver hermon' "$(STOCK_CONFIG)" || sed -i '/^driver hermon$$/d' "$(STOCK_CONFIG)"

clean:
	rm -rf $(O)/include $(OBJECTS) $(O)/libhermon-*.so

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The driver for other machines, built inside a kernel tree through its Kconfig.
#
#   cross-NAME     the driver's objects, for each NAME.config here but common
#   cross-guest    a QEMU, a kernel and an initramfs for arm64

CROSS := $(call part,cross)
export PATH := $(PATH):$(CROSS)/root/usr/bin
export LD_LIBRARY_PATH := $(CROSS)/root/usr/lib/x86_64-linux-gnu

IN_TREE := drivers/infiniband/hw/hermon
FLAGS_arm64 := ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-
FLAGS_ppc64 := ARCH=powerpc CROSS_COMPILE=powerpc64-linux-gnu-
FLAGS_i386 := ARCH=i386
FLAGS_clang := CC=clang-19
cross-kbuild = $(MAKE) -C build/cross/src O="$(CURDIR)/build/cross/$1" $(FLAGS_$1)

# The two lines are those of docs/install.md.
build/cross/grafted: $(CROSS)/done
	echo "lab: putting the driver in a kernel tree"
	rm -rf $(@D)
	mkdir -p $(@D)
	cp -a $(CROSS)/src $(@D)/src
	cd $(@D)/src/drivers/infiniband && \
		sed -i '\|hw/hfi1/Kconfig|i source "$(IN_TREE)/Kconfig"' Kconfig && \
		sed -i '$$a obj-$$(CONFIG_INFINIBAND_HERMON) += hermon/' hw/Makefile
	touch $@

build/cross/copied: build/cross/grafted Kconfig $(shell find $(DRIVER) tests/kunit -type f)
	rm -rf $(@D)/src/$(IN_TREE)
	mkdir $(@D)/src/$(IN_TREE)
	cp -a --parents Kconfig $(DRIVER) tests/kunit $(@D)/src/$(IN_TREE)
	touch $@

build/cross/%/configured: lab/cross/common.config lab/cross/%.config Kconfig | build/cross/copied
	mkdir -p $(@D)
	grep -h ^CONFIG $(filter %.config,$^) >$(@D)/wanted
	+$(call cross-kbuild,$*) KCONFIG_ALLCONFIG="$(CURDIR)/$(@D)/wanted" allnoconfig
	! grep -vxFf $(@D)/.config $(@D)/wanted
	touch $@

cross-%: build/cross/%/configured build/cross/copied
	echo "lab: building the driver for $*"
	+$(call cross-kbuild,$*) W=1 KCFLAGS=-Werror $(IN_TREE)/

ifeq ($(MAKECMDGOALS),cross-guest)
$(eval $(call qemu-system,aarch64,$(call part,arm-qemu)))

ARM := build/cross/arm64
.PHONY: cross-guest
cross-guest: build/qemu/qemu-system-aarch64 $(ARM)/configured build/cross/copied
	echo "lab: building a kernel for arm64"
	+$(call cross-kbuild,arm64) Image modules
	mkdir -p $(ARM)/kverbs $(ARM)/root
	cp -aLu tests/kverbs/. $(ARM)/kverbs
	+$(call cross-kbuild,arm64) M="$(CURDIR)/$(ARM)/kverbs" modules
	aarch64-linux-gnu-gcc $(CFLAGS) --sysroot=$(CROSS)/root -static lab/cross/count-contexts.c \
		-o $(ARM)/root/count-contexts
	cp $(CROSS)/busybox lab/cross/init $(ARM)/$(IN_TREE)/hermon.ko $(ARM)/kverbs/kverbs.ko $(ARM)/root
	cd $(ARM)/root && find . | cpio --quiet -o -H newc -R 0:0 >../initramfs
endif

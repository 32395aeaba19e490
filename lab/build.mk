# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# What the lab builds from the checkout, all under build/.  Run it with lab/make.
#
#   qemu, programs, provider,
#   build/bin/NAME                     whatever the kernel
#   boot, module-NAME                  for KERNEL=stock, debug, oldest or newest
#   lint-NAME, cross-NAME              see lab/lint.mk and lab/cross/build.mk

KERNEL := stock
CC := gcc
CFLAGS := -std=gnu11 -O2 -g -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter -Werror

MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: qemu programs boot

part = $(or $(shell lab/setup --path $1),$(error setting up $1 failed))
objects = $(patsubst %.c,build/obj/%.o,$1)
# A directory changes when a file leaves it, which the files left cannot show.
directories = $(sort $(dir $1))
# A product takes its name only when whole, and never changes under a process that runs it.
publish = mv $@.new $@

build/obj/%.o: %.c lab/build.mk
	mkdir -p $(@D)
	$(CC) $(CFLAGS) $(INCLUDES) -MMD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.new
	$(publish)

-include $(shell find build/obj -name '*.d' 2>/dev/null)

build/%.a:
	mkdir -p $(@D)
	rm -f $@.new
	$(AR) qcs $@.new $(filter %.o,$^)
	$(publish)

build/bin/%:
	echo "lab: linking $*"
	mkdir -p $(@D)
	$(CC) -o $@.new $(filter %.o,$^) $(filter %.a,$^) $(LIBS)
	$(publish)

# QEMU: the cache's objects and the checkout's model

QEMU := $(call part,qemu)
QEMU_INCLUDES := -iquote $(QEMU)/obj -isystem $(QEMU)/obj -isystem $(QEMU)/src/include \
	-isystem $(QEMU)/src/host/include/x86_64 -isystem $(QEMU)/src/host/include/generic \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags glib-2.0)) \
	-D_FILE_OFFSET_BITS=64 -fno-strict-aliasing -fwrapv
MODEL := $(wildcard model/*.c)
GLUE := $(wildcard model/qemu/*.c)

build/obj/model/%: INCLUDES := -Imodel
build/obj/model/qemu/%: INCLUDES := -Imodel $(QEMU_INCLUDES)
$(call objects,$(GLUE)): $(QEMU)/done
build/model.a: $(call objects,$(MODEL)) $(call directories,$(MODEL))

# $(call qemu-system,TARGET,PART) adds the model to what QEMU's own build links.
define qemu-system
build/qemu/$1.link: $2/done
	mkdir -p $$(@D)
	sed -n '/^build qemu-system-$1: /{s/^[^:]*: [^ ]*//; s/ |.*//p; n; s/ LINK_ARGS =//p}' \
		$2/obj/build.ninja >$$@.new
	$$(publish)

build/qemu/qemu-system-$1: $(call objects,$(GLUE)) build/model.a build/qemu/$1.link
	echo "lab: linking QEMU with the model"
	cd $2/obj && $(CC) -o "$(CURDIR)/$$@.new" \
		$$(patsubst %,"$(CURDIR)/%",$$(filter %.o %.a,$$^)) @"$(CURDIR)/build/qemu/$1.link"
	$$(publish)
endef

qemu: build/qemu/qemu-system-x86_64
$(eval $(call qemu-system,x86_64,$(QEMU)))

# Programs.  build/bin is on the guest's PATH.

# $(call program,NAME,SOURCES,ARCHIVES,LIBRARIES)
define program
programs: $(if $2,build/bin/$1)
build/bin/$1: $(call objects,$2) $(call directories,$2) $3
build/bin/$1: LIBS := $4
endef

VERBS := $(wildcard tests/verbs/*.c tests/verbs/common/*.c)
RDMA_LIBS := -libverbs -lrdmacm -libumad -lpthread -lm
build/obj/tests/% build/obj/bench/%: INCLUDES := -Itests/verbs
# The cases leave trailing fields at zero on purpose.
build/obj/tests/% build/obj/bench/%: CFLAGS += -Wno-missing-field-initializers
build/verbs.a: $(call objects,$(VERBS)) $(call directories,$(VERBS))

$(eval $(call program,verbs-test,$(VERBS),,$(RDMA_LIBS)))
$(eval $(call program,which-provider,lab/guest/which-provider.c,,-libverbs))
$(eval $(call program,hermonctl,$(wildcard hermonctl/*.c),,-libverbs -lz))
$(eval $(call program,connectx-switch,$(wildcard model/switch/*.c),build/model.a))
build/obj/tests/fabric/%: INCLUDES := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags ompi-c))
$(eval $(call program,smp-set,tests/fabric/smp-set.c,,-libmad))
$(eval $(call program,ud-echo,tests/fabric/ud-echo.c,,-libverbs))
$(eval $(call program,raw-flow,tests/fabric/raw-flow.c,,-libverbs))
$(eval $(call program,mpi-check,tests/fabric/mpi-check.c,,$(shell pkg-config --libs ompi-c)))
COMPARE := $(wildcard tests/compare/user/*.c tests/compare/both/*.c)
$(eval $(call program,compare-user,$(COMPARE),build/verbs.a,$(RDMA_LIBS)))
$(eval $(call program,bench-user,$(wildcard bench/user/*.c),build/verbs.a,$(RDMA_LIBS)))
$(foreach source,$(wildcard bench/*.c),\
	$(eval $(call program,$(basename $(notdir $(source))),$(source),build/verbs.a,$(RDMA_LIBS))))

# The model's tests, with a copy of it built under the sanitizers
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
MODEL_TESTS := $(MODEL) $(filter-out %/main.c,$(wildcard model/switch/*.c tests/model/*.c))
build/obj/sanitized/%.o: %.c lab/build.mk
	mkdir -p $(@D)
	$(CC) $(CFLAGS) -O1 $(SANITIZE) -Wno-missing-field-initializers -Imodel $(INCLUDES) \
		-MMD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.new
	$(publish)
build/obj/tests/model/%: INCLUDES := -Imodel
build/bin/model-test: $(call objects,$(MODEL_TESTS:%=sanitized/%)) $(call directories,$(MODEL_TESTS))
build/bin/model-test: LIBS := $(SANITIZE)

include tests/ibdm/build.mk

# The native provider, by its own Makefile and with the flags that Debian gives the stock one.
# build/provider/root is what installing it as the default changes.

PROVIDER := $(wildcard provider/*.[ch] provider/kernel/*/*.h include/hw/*.h) provider/Makefile
.PHONY: provider
provider: build/provider/installed
build/provider/installed: $(PROVIDER) provider/
	echo "lab: building the provider"
	install -D -m 644 -t $(@D)/root/etc/libibverbs.d /etc/libibverbs.d/mlx4.driver
	ln -sfn $(call part,rdma-core)/src $(@D)/rdma-core
	+eval "$$(DEB_CFLAGS_APPEND=-Werror dpkg-buildflags --export=sh)" && \
		$(MAKE) -C provider install-default O=../$(@D) RDMA_CORE=../$(@D)/rdma-core \
		DESTDIR=../$(@D)/root
	touch $@

# For the linter
$(call objects,$(filter %.c,$(PROVIDER))): build/provider/installed
build/obj/provider/%: INCLUDES := -Iprovider/kernel -Iinclude -fno-strict-aliasing \
	$(addprefix -isystem build/provider/,include rdma-core/kernel-headers rdma-core)

# The kernel and its initramfs

OUT := build/$(KERNEL)
ifeq ($(KERNEL),stock)
KERNEL_ROOT := /lab/tree/root
KERNEL_STAMP := /lab/tree/done
else ifeq ($(KERNEL),debug)
KERNEL_ROOT := $(call part,$(KERNEL))
KERNEL_STAMP := $(KERNEL_ROOT)/done
else
KERNEL_ROOT := $(call part,$(KERNEL))/root
KERNEL_STAMP := $(dir $(KERNEL_ROOT))done
# For the compiler that built it
export PATH := $(PATH):$(KERNEL_ROOT)/usr/bin
endif
RELEASE := $(notdir $(wildcard $(KERNEL_ROOT)/lib/modules/*))
KDIR := $(KERNEL_ROOT)/lib/modules/$(RELEASE)/build

boot: qemu programs $(OUT)/image $(OUT)/initramfs

# QEMU starts an ELF kernel directly, which saves unpacking it under emulation.
# The boot protocol gives the payload's place; its last word is not zstd's.
build/stock/image: $(KERNEL_STAMP)
	mkdir -p $(@D)
	image=/boot/vmlinuz-$(RELEASE) && \
	set -- $$(od -An -tu1 -j497 -N1 $$image) $$(od -An -tu4 -j584 -N8 $$image) && \
	tail -c +$$((($$1 + 1) * 512 + $$2 + 1)) $$image | head -c $$(($$3 - 4)) | zstd -dq >$@.new
	$(publish)
	ln -sfn /usr/lib/modules/$(RELEASE) $(@D)/modules

# Linux 6.12's ELF entry point crashes under KASAN.
build/debug/image: $(KERNEL_STAMP)
	mkdir -p $(@D)
	ln -sfn $(KERNEL_ROOT)/lib/modules/$(RELEASE) $(@D)/modules
	cp $(KERNEL_ROOT)/src/arch/x86/boot/bzImage $@.new
	$(publish)

build/oldest/image build/newest/image: $(KERNEL_STAMP)
	mkdir -p $(@D)
	ln -sfn $(KERNEL_ROOT)/lib/modules/$(RELEASE) $(@D)/modules
	cp $(firstword $(wildcard $(addprefix $(KERNEL_ROOT)/,boot/vmlinuz-* lib/modules/*/vmlinuz))) $@.new
	$(publish)

$(OUT)/initramfs: lab/guest/init build/obj/lab/guest/agent.o $(KERNEL_STAMP)
	rm -rf $@.d
	mkdir -p $@.d/bin $@.d/modules
	cp lab/guest/init $@.d/
	cp /usr/bin/busybox $@.d/bin/
	$(CC) -o $@.d/lab-agent $(filter %.o,$^)
	modprobe -d $(KERNEL_ROOT) -S $(RELEASE) --show-depends --all \
		virtio_pci virtio_console 9pnet_virtio 9p overlay | \
		awk '$$1 == "insmod" && !seen[$$2]++ { print 10 + n++, $$2 }' | \
		while read -r order file; do xz -dcf $$file >$@.d/modules/$$order.ko; done
	(cd $@.d && find . | cpio --quiet -o -H newc -R 0:0) >$@.new
	$(publish)

# Modules.  Kbuild writes beside its sources, so each is built among links to them.

kbuild = $(MAKE) -C $(KDIR) M="$(CURDIR)/$1" W=1 KCFLAGS=-Werror KDOC_WERROR=1

# $(call module,NAME,DIRECTORY,ENTRIES OF IT,MAKE ARGUMENTS)
define module
MODULES += $(if $(wildcard $2/Kbuild),$1)
.PHONY: module-$1
module-$1: $(OUT)/$1/built
$(OUT)/$1/built: $(KERNEL_STAMP) \
		$(shell find -L $(addprefix $2/,$3) -name '*.[ch]' -o -name Kbuild -o -name '*.mk' 2>/dev/null)
	echo "lab: building the module $1 for the $(KERNEL) kernel"
	mkdir -p $$(@D)
	find $$(@D) -type l -delete
	cd $2 && find -L $3 \( -name '*.[ch]' -o -name Kbuild -o -name '*.mk' \) -printf '%h\n%p\n' | \
		while read -r directory && read -r file; do \
			mkdir -p "$(CURDIR)/$$(@D)/$$$$directory" && \
			ln -sr "$$$$file" "$(CURDIR)/$$(@D)/$$$$file"; \
		done
	+$(call kbuild,$$(@D)) $4 modules
	touch $$@
endef

DRIVER := Kbuild $(filter-out %.mod.c,$(wildcard hermon_*.c)) compat include
define driver
$(eval $(call module,hermon$1,$2,$(DRIVER)))
$(eval $(call module,kunit$1,$2,$(DRIVER) tests/kunit,CONFIG_INFINIBAND_HERMON_KUNIT_TEST=y))
endef
$(call driver,,.)
$(if $(LAB_COPY),$(call driver,-$(LAB_COPY),build/copies/$(LAB_COPY)))
$(eval $(call module,kverbs,tests/kverbs,.))
$(eval $(call module,bench,bench/kernel,.))
$(eval $(call module,compare,tests/compare/kernel,.))

include lab/lint.mk $(if $(filter cross-%,$(MAKECMDGOALS)),lab/cross/build.mk)

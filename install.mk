# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Installing and packaging (docs/install.md).  None of it uses the lab.

.PHONY: programs install install-module install-programs uninstall deb

# The provider builds only beside rdma-core's source, which RDMA_CORE names.
PROGRAMS := hermonctl ibdm $(if $(RDMA_CORE),provider)
each = set -e; for program in $1; do \
	$(MAKE) -C $$program RDMA_CORE="$(abspath $(RDMA_CORE))" $2; done
RELEASE = $(shell sed -ns 's/.*UTS_RELEASE "\(.*\)"/\1/p' "$(KDIR)"/include/generated/utsrelease.h)
MODULE = $(DESTDIR)/lib/modules/$(RELEASE)/updates/hermon.ko

# After "hermonctl switch --persist", the initramfs holds this file and the module.
BOOT_LIST := /etc/modprobe.d/hermon-cards.conf
persists = $(if $(DESTDIR),,$(wildcard $(BOOT_LIST)))

programs:
	+$(call each,$(PROGRAMS),all)

install: install-module install-programs

install-module: modules
	install -D -m 644 hermon.ko "$(MODULE)"
	$(if $(DESTDIR),,depmod -a $(RELEASE))
	$(if $(persists),update-initramfs -u -k $(RELEASE))

install-programs: programs
	+$(call each,$(PROGRAMS),install)
	$(if $(DESTDIR),,ldconfig)

# For every kernel, since the headers of some may be gone.
uninstall:
	set -e; for module in "$(DESTDIR)"/lib/modules/*/updates/hermon.ko; do \
		test -e "$$module" || continue; \
		rm "$$module"; \
		$(if $(DESTDIR),:,depmod -a "$$(basename "$${module%/updates/*}")"); \
	done
	$(if $(persists),rm $(BOOT_LIST) && update-initramfs -u -k all)
	+$(call each,hermonctl ibdm provider,uninstall)

# In a copy, since dpkg writes beside the directory that it builds.
PACKAGED := Kbuild Makefile install.mk README.md $(filter-out %.mod.c,$(wildcard hermon_*.c)) \
	compat debian docs hermonctl ibdm include provider
deb:
	rm -rf build/deb
	mkdir -p build/deb/hermon
	tar -c --exclude=build $(PACKAGED) | tar -x -C build/deb/hermon
	cd build/deb/hermon && env -u MAKEFLAGS RDMA_CORE="$(abspath $(RDMA_CORE))" \
		dpkg-buildpackage --build=binary --no-sign --ignore-builtin-builddeps \
		$(if $(RDMA_CORE),,--build-profiles=pkg.hermon.noprovider)
	@ls build/deb/*.deb
	$(if $(RDMA_CORE),,@echo "hermon-provider was left out: it needs RDMA_CORE (docs/install.md)")

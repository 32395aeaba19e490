# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Plain "make" builds hermon.ko for the running kernel, or for KDIR.  The other
# targets work in the lab (docs/lab.md), and set up what it lacks.

KDIR ?= /lib/modules/$(shell uname -r)/build
SUITE := lab/enter python3 -u -m lab.suite

.PHONY: modules run test test-all kunit lint coverage bench clean

modules:
	@test -d "$(KDIR)" || { echo "No kernel headers in $(KDIR): install them," \
		"set KDIR, or try the driver in a guest with 'make run'." >&2; exit 1; }
	$(MAKE) -C "$(KDIR)" M="$(CURDIR)" modules

run:
	@lab/run $(OPTIONS) -- lab-demo </dev/null

test:
	@$(SUITE) lint kunit system

test-all:
	@$(SUITE) lint kunit system sweep

kunit lint:
	@$(SUITE) $@

lint-%:
	@lab/make -k $@

coverage:
	@lab/enter python3 -um tests.coverage $(TESTS)

bench:
	@bench/run $(ROWS)

include install.mk

clean:
	rm -rf build hermonctl/build ibdm/build provider/build
	rm -f *.o *.ko *.mod *.mod.c .*.o .*.cmd Module.symvers modules.order
	rm -f compat/*.o compat/.*.cmd tests/kunit/*.o tests/kunit/.*.cmd

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The linters, as lint-NAME.  The slow ones look again only at files that changed.

LINTERS := checkpatch sparse clang-tidy flake8 mypy shellcheck
.PHONY: $(addprefix lint-,$(LINTERS))

build/linters: lab/lint.mk
	echo $(LINTERS) >$@

FILES := $(patsubst ./%,%,$(shell find . \( -path ./build -o -path ./.git -o -name '*_cache' \
	-o -name __pycache__ \) -prune -o -type f ! -name '*.mod.c' -print))
C_FILES := $(filter %.c %.h,$(FILES))
KERNEL_C := $(filter hermon_% compat/% include/% tests/kunit/% tests/verbs/common/% \
	$(addsuffix %,$(dir $(filter %/Kbuild,$(FILES)))),$(C_FILES))
USER_C := $(filter-out $(KERNEL_C),$(filter %.c,$(C_FILES)))

lint-checkpatch: $(KERNEL_C:%=build/lint/%.checkpatch)
build/lint/%.checkpatch: % .checkpatch.conf build/lint/checkpatch
	build/lint/checkpatch/checkpatch.pl $(EXCUSED) --file $<
	mkdir -p $(@D) && touch $@

# A stand-in must have the form of what it stands in for.
build/lint/compat/%: EXCUSED := \
	--ignore COMPLEX_MACRO,MACRO_ARG_REUSE,MACRO_ARG_UNUSED,NEW_TYPEDEFS,PREFER_ETHTOOL_PUTS

build/lint/checkpatch: $(wildcard lab/recipes/checkpatch.*)
	mkdir -p $(@D)
	ln -sfn $(call part,checkpatch) $@

# The modules' own builds have W=1 and no warnings.  sparse 0.6.4 cannot see
# guard() release a lock, so lockdep checks the balance of locks instead.
lint-sparse: $(patsubst %,$(OUT)/%/sparse,$(filter-out kunit,$(MODULES)))
$(OUT)/%/sparse: $(OUT)/%/built
	+$(call kbuild,$(@D)) C=2 CF='-Wsparse-error -Wno-context -D__CHECK_ENDIAN__' modules
	touch $@

# An object is stale whenever one of its headers is, and lends its include path.
lint-clang-tidy: $(USER_C:%.c=build/obj/%.tidy)
build/obj/%.tidy: build/obj/%.o .clang-tidy
	clang-tidy --quiet $*.c -- $(CFLAGS) $(INCLUDES) -fno-caret-diagnostics
	touch $@

SCRIPTS = $(shell grep -lsE '^(\#!.*\b$1|\# shellcheck shell=$1)' $(filter-out %.md,$(FILES)))
PYTHON = $(sort $(filter %.py,$(FILES)) $(call SCRIPTS,python3))

lint-flake8:
	flake8 $(PYTHON)

lint-mypy:
	mypy $(filter-out tests/%,$(PYTHON))

lint-shellcheck:
	shellcheck --external-sources --source-path=lab $(call SCRIPTS,(ba)?sh)

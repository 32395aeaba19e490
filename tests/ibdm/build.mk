# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The part of lab/build.mk for ibdm and its tests.

IBDM_LIB := $(wildcard ibdm/lib/*.c)
IBDM_CLI := $(wildcard ibdm/cli/*.c)
IBDM_INCLUDES := -Iibdm/include -Iibdm/lib -Iibdm/cli
build/obj/ibdm/% build/obj/sanitized/ibdm/%: INCLUDES := -Iibdm/include
build/obj/tests/ibdm/% build/obj/sanitized/tests/ibdm/%: INCLUDES := $(IBDM_INCLUDES) -Imodel

$(eval $(call program,ibdm,$(IBDM_CLI) $(IBDM_LIB),,-libumad -libverbs))

IBDM_FABRIC := tests/ibdm/fabric.c tests/ibdm/agent.c \
	$(filter-out %/main.c,$(wildcard model/switch/*.c))
build/bin/ibdm-fabric: $(call objects,$(IBDM_FABRIC)) build/model.a

# Under the sanitizers, with the simulator as the transport
ibdm_sanitized = $(call objects,$(addprefix sanitized/,$1))
IBDM_SIMULATED := $(call ibdm_sanitized,$(addprefix tests/ibdm/,agent.c manager.c simulator.c) \
	$(filter-out %/transport.c %/own_qp.c %/main.c,$(IBDM_LIB) $(IBDM_CLI)))
IBDM_TESTERS := $(addprefix build/bin/ibdm-,simulated caller fuzz)
$(IBDM_TESTERS): $(IBDM_SIMULATED)
$(IBDM_TESTERS): LIBS := $(SANITIZE) -Wl,--wrap=calloc
build/bin/ibdm-simulated: $(call ibdm_sanitized,ibdm/cli/main.c)
build/bin/ibdm-caller: $(call ibdm_sanitized,tests/ibdm/caller.c)
build/bin/ibdm-fuzz: $(call ibdm_sanitized,tests/ibdm/fuzz.c)

build/obj/bench/preload/%: CFLAGS += -fPIC
build/bin/quiet-timeouts.so: $(call objects,bench/preload/quiet-timeouts.c)
build/bin/quiet-timeouts.so: LIBS := -shared

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

# Outside a kernel tree there is no Kconfig to set this.
ifneq ($(KBUILD_EXTMOD),)
CONFIG_INFINIBAND_HERMON := m
endif

obj-$(CONFIG_INFINIBAND_HERMON) += hermon.o
ccflags-y += -I$(src)/include

# All that depends on the kernel's version
include $(src)/compat/probes.mk
ccflags-y += $(HERMON_HAVE) -idirafter $(src)/compat/include -include $(src)/compat/compat.h

hermon-y := \
	hermon_address.o hermon_ah.o hermon_area.o hermon_buf.o hermon_bus.o \
	hermon_caps.o hermon_cards.o hermon_cmd.o hermon_cmd_names.o \
	hermon_counter.o hermon_cq.o hermon_cq_backlog.o hermon_cq_ring.o \
	hermon_cq_stale.o hermon_devlink.o hermon_eq.o hermon_ether.o \
	hermon_ethtool.o hermon_event.o hermon_flow.o hermon_fw.o \
	hermon_health.o hermon_icm.o hermon_info.o hermon_inline.o hermon_irq.o \
	hermon_journal.o hermon_kind.o hermon_mad.o hermon_main.o hermon_mcg.o \
	hermon_mr.o hermon_mtt.o hermon_multicast.o hermon_net.o \
	hermon_net_filter.o hermon_net_life.o hermon_net_qp.o \
	hermon_net_queues.o hermon_net_stats.o hermon_pd.o hermon_poll.o \
	hermon_port.o hermon_post.o hermon_profile.o hermon_qp.o \
	hermon_qp_context.o hermon_qp_ether.o hermon_qp_restore.o \
	hermon_qp_state.o hermon_recovery.o hermon_reporter.o hermon_restart.o \
	hermon_restrack.o hermon_roce.o hermon_rsrc.o hermon_rule.o hermon_rx.o \
	hermon_special.o hermon_srq.o hermon_srq_ring.o hermon_stats.o \
	hermon_steering.o hermon_trace.o hermon_tx.o hermon_uar.o hermon_uctx.o \
	hermon_udata.o hermon_verbs.o
hermon-y += compat/verbs.o compat/work.o
hermon-$(CONFIG_DCB) += hermon_dcb.o
hermon-$(subst m,y,$(CONFIG_HWMON)) += hermon_hwmon.o

hermon-$(CONFIG_INFINIBAND_HERMON_KUNIT_TEST) += $(addprefix tests/kunit/, \
	cmd_test.o eq_test.o event_test.o fixture.o pool_test.o \
	profile_test.o queue_test.o srq_test.o)

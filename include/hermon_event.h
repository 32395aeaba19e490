/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Asynchronous events. */
#ifndef HERMON_EVENT_H
#define HERMON_EVENT_H

#include <rdma/ib_verbs.h>

#include "hw/eqe.h"

struct hermon_dev;

/* How often a port that is down is asked what its cable carries */
#define HERMON_SENSE_JIFFIES (3 * HZ)

/**
 * struct hermon_events - what events leave behind
 * @chores: does what needs a command
 * @stale_lanes: a bit for each port whose virtual lanes must be read again
 * @fw_requests: how many requests firmware has waiting
 * @unhandled: events that meant nothing to verbs, or made no sense
 * @sensing: queued when a link goes down; NULL during bring-up
 * @reporting: the RDMA core takes events for this device
 */
struct hermon_events {
	struct work_struct chores;
	unsigned long stale_lanes;
	atomic_t fw_requests;
	atomic64_t unhandled;
	struct delayed_work *sensing;
	bool reporting;
};

void hermon_events_init(struct hermon_dev *dev);
int hermon_events_start(struct hermon_dev *dev);
void hermon_events_stop(struct hermon_dev *dev);
void hermon_events_set_reporting(struct hermon_dev *dev, bool reporting);
void hermon_events_report_change(struct hermon_dev *dev);
void hermon_events_report_halt(struct hermon_dev *dev);
void hermon_events_report_restart(struct hermon_dev *dev);

u64 hermon_event_mask(const struct hermon_dev *dev);
void hermon_event_dispatch(struct hermon_dev *dev,
			   const struct hermon_eqe *eqe);
void hermon_event_report(struct hermon_dev *dev, enum ib_event_type type,
			 u32 port_num);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The steps of the comparison, written as cases on the rig of tests/verbs.
 * This directory is built twice: into compare-user and into compare.ko.
 */
#ifndef STEPS_H
#define STEPS_H

#include "common/work.h"

#define MULTICAST_LID	0xc001
/* Sets of attribute values: enough for every rate, MTU and mix of rights. */
#define VARIANTS	24

extern const struct test_case queue_cases[], transition_cases[];

struct ibv_ah_attr varied_path(u32 variant);
/* Takes @end's QP through every transition, with every attribute. */
void walk_transitions(struct end *end);

#endif

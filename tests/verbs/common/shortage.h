/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Verbs that create something on card B, with one of their steps failing. */
#ifndef SHORTAGE_H
#define SHORTAGE_H

#include "work.h"

struct creation {
	const char *verb;
	void *(*make)(void);	/* NULL sets errno */
	int (*destroy)(void *object);
	int commands;		/* at the least */
	int spared;		/* commands before those, which must not fail */
};

/* A test finds by this macro that no member of ib_device_ops is left out. */
#define CREATION(verb, ...) { #verb, __VA_ARGS__ }

/* These take a table that ends with an empty row. */
void fail_each_allocation(const struct creation *table);
void fail_each_command(const struct creation *table);
/* Makes more and more objects, until @count new chunks of ICM were refused. */
void fail_growth(void *(*make)(void), int (*destroy)(void *object), int count);

/*
 * Makes this thread's nth allocation or DMA mapping from now fail; and ends
 * that. These need the debug kernel.
 */
void caller_fail_allocation(int nth);
bool caller_allocation_failed(void);

#endif

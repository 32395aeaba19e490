/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A spin lock that costs no call, and nothing at all where one thread owns the queue. */
#ifndef HERMON_LOCK_H
#define HERMON_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>

/* Hot paths are written once, and compiled for each kind of queue. */
#define SPECIALISED static inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))

struct hermon_lock {
	atomic_bool held;
};

SPECIALISED void hermon_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

SPECIALISED void hermon_lock(struct hermon_lock *lock, bool shared)
{
	if (!shared)
		return;

	while (__builtin_expect(atomic_exchange_explicit(&lock->held, true, memory_order_acquire),
				false))
		while (atomic_load_explicit(&lock->held, memory_order_relaxed))
			hermon_relax();
}

SPECIALISED void hermon_unlock(struct hermon_lock *lock, bool shared)
{
	if (shared)
		atomic_store_explicit(&lock->held, false, memory_order_release);
}

#endif

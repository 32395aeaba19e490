/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Other kernels' library, memory, interrupts and work queues, made to look like 6.12's. */
#ifndef HERMON_COMPAT_CORE_H
#define HERMON_COMPAT_CORE_H

#include <linux/interrupt.h>
#include <linux/mm.h>
#include <linux/string.h>
#include <linux/workqueue.h>

#ifndef strscpy
#define hermon_strscpy(to, from, bytes, ...) (strscpy)(to, from, bytes)
#define strscpy(to, from, ...) hermon_strscpy(to, from, ##__VA_ARGS__, sizeof(to))
#endif

#ifndef struct_size_t
#define struct_size_t(type, member, count) struct_size((type *)NULL, member, count)
#endif

#ifndef for_each_or_bit
#define for_each_or_bit(bit, one, other, size)      \
	for ((bit) = 0; (bit) < (size); (bit)++) \
		if (test_bit(bit, one) || test_bit(bit, other))
#endif

#ifndef HERMON_HAVE_VM_FLAGS
static inline void vm_flags_clear(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags &= ~flags;
}
#endif

#ifndef HERMON_HAVE_IRQ_GUARD
DEFINE_LOCK_GUARD_1(disable_irq, int, disable_irq(*_T->lock), enable_irq(*_T->lock))
#endif

/* Where this is missing, pcim_enable_device() makes the plain call a managed one. */
#ifndef HERMON_HAVE_PCIM_REGIONS
#define pcim_request_all_regions pci_request_regions
#endif

#ifdef HERMON_HAVE_DFL_WQ
#define system_unbound_wq system_dfl_wq
#endif

#ifndef HERMON_HAVE_DISABLE_WORK
/* In work.c. Unlike the real ones, these do not count, and all that disable may sleep. */
void hermon_disable_work(struct work_struct *work, struct delayed_work *delayed);
void hermon_enable_and_queue_work(struct workqueue_struct *queue, struct work_struct *work);
void hermon_mod_delayed_work(struct workqueue_struct *queue, struct delayed_work *delayed,
			     unsigned long delay);
void hermon_cancel_delayed_work_sync(struct delayed_work *delayed);

static inline void disable_delayed_work_sync(struct delayed_work *delayed)
{
	hermon_disable_work(&delayed->work, delayed);
}

#define disable_work(work)		hermon_disable_work(work, NULL)
#define disable_work_sync(work)		hermon_disable_work(work, NULL)
#define enable_and_queue_work(...)	hermon_enable_and_queue_work(__VA_ARGS__)
#define mod_delayed_work(...)		hermon_mod_delayed_work(__VA_ARGS__)
#define cancel_delayed_work_sync(work)	hermon_cancel_delayed_work_sync(work)
#endif

#endif

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: A user's lost CQ
 *
 * Few applications read asynchronous events, and after a reset the others would
 * wait for ever. The driver does not know what they have posted, and so cannot
 * flush it. It makes polling fail instead, with an entry that names no QP.
 *
 * The provider drops the rest of a batch that holds such an entry, so one is
 * written only to an empty ring. That is repeated for as long as the CQ lives.
 */

#include "hermon_cq.h"

#define HERMON_STALE_CQ_JIFFIES	HZ

/* Returns false if the ring still holds an entry. */
static bool hermon_cq_put_failure(struct hermon_cq *cq)
{
	const size_t owner = offsetof(struct hermon_cqe, owner_opcode);
	u32 count = be32_to_cpu(hermon_record_read(&cq->memory.record,
						   HERMON_CQ_RECORD_CONSUMED));
	u32 offset = ((count & (cq->entries - 1)) << cq->entry_log2) + cq->entry_skip;
	u8 lap = count & cq->entries ? HERMON_CQE_ODD_LAP : 0;
	const struct hermon_cqe failure = {
		.syndrome = HERMON_SYNDROME_FLUSHED,
		.owner_opcode = lap | HERMON_CQE_SEND | HERMON_CQE_ERROR,
	};
	struct hermon_ring *ring = &cq->memory.ring;
	u8 present;

	hermon_ring_read(ring, offset + owner, &present, sizeof(present));
	if ((present & HERMON_CQE_ODD_LAP) == lap)
		return false;

	hermon_ring_write(ring, offset, &failure, owner);
	smp_wmb(); /* the entry, then the owner bit that the provider polls */
	hermon_ring_write(ring, offset + owner, &failure.owner_opcode, sizeof(lap));
	return true;
}

void hermon_cq_remind_user(struct work_struct *work)
{
	struct hermon_cq *cq = container_of(work, struct hermon_cq, reminder.work);

	/* A resize holds this over page faults, which a user can make endless. */
	if (mutex_trylock(&cq->mutex)) {
		if (hermon_cq_put_failure(cq) || !cq->reminded)
			hermon_cq_call_handler(cq);
		cq->reminded = true;
		mutex_unlock(&cq->mutex);
	}
	queue_delayed_work(hermon_wq, &cq->reminder,
			   round_jiffies_relative(HERMON_STALE_CQ_JIFFIES));
}

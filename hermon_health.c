// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Health
 *
 * A card that reports a catastrophic error, leaves a command unanswered or
 * keeps memory that it should give back is halted: reset, and left off the bus.
 * Only then do waiting commands fail, so their callers may free what the card
 * held. On a halted card objects can be destroyed but not made, and the
 * kernel's work requests complete in software. A restart normally follows.
 */

#include <linux/bitfield.h>
#include <linux/pci.h>

#include "hermon_uctx.h"

#define HERMON_WATCH_JIFFIES	HZ

static u32 hermon_health_error_words(const struct hermon_dev *dev)
{
	return clamp(dev->fw.error_words, 1U, (u32)HERMON_ERROR_WORDS);
}

/* Leaves @words alone on a card that is well, halted or cut off. */
static void hermon_health_read_error(struct hermon_dev *dev, __be32 *words)
{
	void __iomem *buffer = dev->health.error_buffer;

	guard(rcu)();
	if (hermon_is_halted(dev) || pci_channel_offline(dev->pdev) ||
	    !hermon_read32(buffer))
		return;

	for (u32 i = 0; i < hermon_health_error_words(dev); i++)
		words[i] = cpu_to_be32(hermon_read32(buffer + i * sizeof(u32)));
}

static void hermon_health_stop_card(struct hermon_dev *dev)
{
	lockdep_assert_held(&dev->health.halt_lock);

	/* No register may be touched during the reset, a doorbell included. */
	WRITE_ONCE(dev->epoch, dev->epoch + 1);
	hermon_cmd_abort(&dev->cmds);
	hermon_uars_revoke(dev);
	synchronize_rcu();

	hermon_bus_reset(dev);
	smp_store_release(&dev->quiet_epoch, dev->epoch); /* pairs with a flush */
}

/* Users hear of one failure, however many restarts it takes. */
static void hermon_health_fail(struct hermon_dev *dev)
{
	struct hermon_health *health = &dev->health;
	bool news = !health->failed;

	if (news && health->recovery)
		reinit_completion(&health->settled);
	if (news)
		WRITE_ONCE(health->failed_at, jiffies);
	smp_store_release(&health->failed, true); /* pairs with hermon_gate_enter() */

	hermon_health_stop_card(dev);
	if (news) {
		hermon_events_report_halt(dev);
		hermon_pool_raise_all(&dev->pools[HERMON_POOL_QP], HERMON_LOSS_EVENT);
	}
	hermon_pool_raise_all(&dev->pools[HERMON_POOL_CQ], HERMON_LOSS_EVENT);
}

static void hermon_health_record(struct hermon_dev *dev, const char *cause)
{
	struct hermon_incident *incident = &dev->health.incident;

	/* A torn note is better than a wait for the command register. */
	data_race(memcpy(&incident->commands, &dev->cmds.history, sizeof(incident->commands)));
	memset(incident->error_words, 0, sizeof(incident->error_words));
	strscpy(incident->cause, cause);
	hermon_health_read_error(dev, incident->error_words);
}

/**
 * hermon_halt() - stop a card that has failed, and have it restarted
 * @dev: the card
 * @why: a format for the cause, logged unless the card is halted already
 * @...: its arguments
 *
 * Context: Sleeps. Returns once the card does no more DMA, whoever halted it.
 */
void hermon_halt(struct hermon_dev *dev, const char *why, ...)
{
	struct hermon_health *health = &dev->health;
	char cause[HERMON_CAUSE_BYTES];
	struct work_struct *recovery;
	va_list args;

	guard(mutex)(&health->halt_lock);
	if (hermon_is_halted(dev))
		return;

	va_start(args, why);
	vsnprintf(cause, sizeof(cause), why, args);
	va_end(args);
	hermon_err(dev, "%s; halting the card\n", cause);

	recovery = health->failed ? NULL : health->recovery;
	if (recovery)
		hermon_health_record(dev, cause);
	hermon_health_fail(dev);
	if (recovery)
		queue_work(hermon_health_wq, recovery);
}

/* The same for a card that is well. The caller sees to the restart. */
void hermon_halt_as_asked(struct hermon_dev *dev, const char *what_for)
{
	guard(mutex)(&dev->health.halt_lock);
	if (hermon_is_halted(dev))
		return;

	hermon_info(dev, "halting the card for %s\n", what_for);
	hermon_health_fail(dev);
}

/* For one who has seen the card marked as halted: waits out its reset. */
void hermon_halt_wait(struct hermon_dev *dev)
{
	guard(mutex)(&dev->health.halt_lock);
}

/* The next kernel must find the card quiet. Its users need not know. */
void hermon_halt_for_shutdown(struct hermon_dev *dev)
{
	hermon_restarts_forbid(dev);
	cancel_delayed_work_sync(&dev->health.watch);

	guard(mutex)(&dev->health.halt_lock);
	if (!hermon_is_halted(dev))
		hermon_health_stop_card(dev);
}

static void hermon_health_halt_work(struct work_struct *work)
{
	struct hermon_dev *dev =
		container_of(work, struct hermon_dev, health.halt_work);

	hermon_halt(dev, "%s", READ_ONCE(dev->health.halt_reason));
}

/* hermon_halt() for an interrupt handler. @why must be a constant. */
void hermon_halt_soon(struct hermon_dev *dev, const char *why)
{
	WRITE_ONCE(dev->health.halt_reason, why);
	queue_work(hermon_health_wq, &dev->health.halt_work);
}

static const char *hermon_health_error_name(u32 first_word)
{
	if (first_word == U32_MAX)
		return "the card does not answer";

	switch (FIELD_GET(HERMON_ERROR_KIND, first_word)) {
	case HERMON_ERROR_INTERNAL:
		return "internal error";
	case HERMON_ERROR_BUS:
		return "bus error";
	case HERMON_ERROR_MEMORY:
		return "memory error";
	case HERMON_ERROR_PARITY:
		return "parity error";
	default:
		return "unknown kind";
	}
}

int hermon_health_watch_again(struct hermon_dev *dev)
{
	queue_delayed_work(hermon_health_wq, &dev->health.watch,
			   round_jiffies_relative(HERMON_WATCH_JIFFIES));
	return 0;
}

/* A catastrophic error need not interrupt, so its buffer is polled. */
static void hermon_health_watch(struct work_struct *work)
{
	struct hermon_dev *dev =
		container_of(work, struct hermon_dev, health.watch.work);
	__be32 words[HERMON_ERROR_WORDS] = {};

	hermon_health_read_error(dev, words);
	if (pci_dev_is_disconnected(dev->pdev)) {
		hermon_halt(dev, "the card has been removed");
	} else if (words[0]) {
		hermon_err(dev, "error buffer: %*phN\n", (int)sizeof(words), words);
		hermon_halt(dev, "catastrophic error: %s",
			    hermon_health_error_name(be32_to_cpu(words[0])));
	}

	if (!hermon_is_halted(dev))
		hermon_health_watch_again(dev);
}

/* What was seen before a halt must not halt the card again after its restart. */
void hermon_health_cancel(struct hermon_dev *dev)
{
	cancel_delayed_work_sync(&dev->health.watch);
	cancel_work_sync(&dev->health.halt_work);
}

void hermon_health_init(struct hermon_dev *dev)
{
	struct hermon_health *health = &dev->health;

	init_rwsem(&health->gate);
	mutex_init(&health->halt_lock);
	init_completion(&health->settled);
	complete_all(&health->settled);
	INIT_WORK(&health->halt_work, hermon_health_halt_work);
	INIT_DELAYED_WORK(&health->watch, hermon_health_watch);
}

int hermon_health_start(struct hermon_dev *dev)
{
	struct hermon_health *health = &dev->health;

	health->error_buffer =
		hermon_bus_map(dev, "error buffer", dev->fw.error_buffer,
			       hermon_health_error_words(dev) * sizeof(u32));
	if (IS_ERR(health->error_buffer))
		return PTR_ERR(health->error_buffer);

	return hermon_health_watch_again(dev);
}

void hermon_health_stop(struct hermon_dev *dev)
{
	cancel_delayed_work_sync(&dev->health.watch);
	flush_work(&dev->health.halt_work);
	iounmap(dev->health.error_buffer);
}

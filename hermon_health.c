// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Health
 *
 * A card that reports a catastrophic error, leaves a command unanswered or
 * keeps memory that it should give back is halted: reset, and left off the bus.
 * Only then do waiting commands fail, so their callers may free what the card
 * held. On a halted card objects can be destroyed but not made, and the
 * kernel's work requests complete in software.
 */

#include <linux/bitfield.h>

#include "hermon_cq.h"
#include "hermon_uctx.h"

#define HERMON_WATCH_JIFFIES	HZ
#define HERMON_ERROR_WORDS	16

static void hermon_health_stop_card(struct hermon_dev *dev)
{
	lockdep_assert_held(&dev->health.halt_lock);

	/* No register may be touched during the reset, a doorbell included. */
	WRITE_ONCE(dev->halted, true);
	hermon_cmd_abort(&dev->cmds);
	hermon_uars_revoke(dev);
	synchronize_rcu();

	hermon_bus_reset(dev);
}

/**
 * hermon_halt() - stop the card for good
 * @dev: the card
 * @why: a format for the cause, logged unless the card is halted already
 * @...: its arguments
 *
 * Context: Sleeps. Returns once the card does no more DMA, whoever halted it.
 */
void hermon_halt(struct hermon_dev *dev, const char *why, ...)
{
	va_list args;

	guard(mutex)(&dev->health.halt_lock);
	if (dev->halted)
		return;

	va_start(args, why);
	hermon_err(dev, "%pV; halting the card\n",
		   (&(struct va_format){ why, &args }));
	va_end(args);

	hermon_health_stop_card(dev);
	hermon_cqs_raise_flush(dev);
	hermon_event_report(dev, IB_EVENT_DEVICE_FATAL, 0);
}

/* For one who has seen the card marked as halted: waits out its reset. */
void hermon_halt_wait(struct hermon_dev *dev)
{
	guard(mutex)(&dev->health.halt_lock);
}

/* The next kernel must find the card quiet. Its users need not know. */
void hermon_halt_for_shutdown(struct hermon_dev *dev)
{
	cancel_delayed_work_sync(&dev->health.watch);

	guard(mutex)(&dev->health.halt_lock);
	if (!dev->halted)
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
	queue_work(hermon_wq, &dev->health.halt_work);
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

static u32 hermon_health_error_words(const struct hermon_dev *dev)
{
	return clamp(dev->fw.error_words, 1U, (u32)HERMON_ERROR_WORDS);
}

/* Leaves @words alone on a card that is well, or halted. */
static void hermon_health_read_error(struct hermon_dev *dev, __be32 *words)
{
	void __iomem *buffer = dev->health.error_buffer;

	guard(rcu)();
	if (hermon_is_halted(dev) || !hermon_read32(buffer))
		return;

	for (u32 i = 0; i < hermon_health_error_words(dev); i++)
		words[i] = cpu_to_be32(hermon_read32(buffer + i * sizeof(u32)));
}

/* A catastrophic error need not interrupt, so its buffer is polled. */
static void hermon_health_watch(struct work_struct *work)
{
	struct hermon_dev *dev =
		container_of(work, struct hermon_dev, health.watch.work);
	__be32 words[HERMON_ERROR_WORDS] = {};

	hermon_health_read_error(dev, words);
	if (words[0])
		hermon_halt(dev, "catastrophic error: %s (%*phN)",
			    hermon_health_error_name(be32_to_cpu(words[0])),
			    (int)sizeof(words), words);

	if (!hermon_is_halted(dev))
		queue_delayed_work(hermon_wq, &dev->health.watch,
				   round_jiffies_relative(HERMON_WATCH_JIFFIES));
}

void hermon_health_init(struct hermon_dev *dev)
{
	mutex_init(&dev->health.halt_lock);
	INIT_WORK(&dev->health.halt_work, hermon_health_halt_work);
	INIT_DELAYED_WORK(&dev->health.watch, hermon_health_watch);
}

int hermon_health_start(struct hermon_dev *dev)
{
	struct hermon_health *health = &dev->health;

	health->error_buffer =
		hermon_bus_map(dev, "error buffer", dev->fw.error_buffer,
			       hermon_health_error_words(dev) * sizeof(u32));
	if (IS_ERR(health->error_buffer))
		return PTR_ERR(health->error_buffer);

	queue_delayed_work(hermon_wq, &health->watch,
			   HERMON_WATCH_JIFFIES);
	return 0;
}

void hermon_health_stop(struct hermon_dev *dev)
{
	cancel_delayed_work_sync(&dev->health.watch);
	flush_work(&dev->health.halt_work);
	iounmap(dev->health.error_buffer);
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Commands
 *
 * A command runs in a slot, which owns a pair of mailboxes. So no command
 * allocates, a destroy cannot fail for want of memory, and the mailboxes of a
 * command that never ends stay the card's until it has been reset.
 *
 * Until there is an EQ, commands run one at a time and are polled. After that
 * the command register only accepts them, and an event completes each.
 */

#include <kunit/static_stub.h>
#include <linux/bitfield.h>
#include <linux/dmapool.h>
#include <linux/iopoll.h>
#include <linux/module.h>

#include "hermon.h"
#include "hermon_journal.h"
#include "hermon_trace.h"

#define HERMON_HCR_POLL_US 40

static unsigned int command_timeout_ms = 60000;
module_param(command_timeout_ms, uint, 0644);
MODULE_PARM_DESC(command_timeout_ms,
		 "How long firmware may take over a command (default 60000)");

static unsigned int hermon_cmd_timeout_ms(void)
{
	return READ_ONCE(command_timeout_ms) ?: 1;
}

static void hermon_cmd_free_mailbox(struct hermon_cmds *cmds,
				    struct hermon_mailbox *mailbox)
{
	if (mailbox->cpu)
		dma_pool_free(cmds->mailboxes, mailbox->cpu, mailbox->dma);
}

static bool hermon_cmd_alloc_mailbox(struct hermon_cmds *cmds,
				     struct hermon_mailbox *mailbox)
{
	mailbox->cpu =
		dma_pool_zalloc(cmds->mailboxes, GFP_KERNEL, &mailbox->dma);
	return mailbox->cpu;
}

void hermon_cmd_fini(struct hermon_dev *dev)
{
	struct hermon_cmds *cmds = &dev->cmds;

	for (int i = 0; i < HERMON_CMD_SLOTS; i++) {
		hermon_cmd_free_mailbox(cmds, &cmds->slots[i].in);
		hermon_cmd_free_mailbox(cmds, &cmds->slots[i].out);
	}
	dma_pool_destroy(cmds->mailboxes);
}

int hermon_cmd_init(struct hermon_dev *dev)
{
	struct hermon_cmds *cmds = &dev->cmds;

	mutex_init(&cmds->hcr_lock);
	cmds->hcr = dev->registers + HERMON_REG_HCR;
	hermon_cmd_use_polling(dev);

	cmds->mailboxes = dma_pool_create("hermon_mailbox", dev->dma_dev,
					  HERMON_MAILBOX_BYTES,
					  HERMON_MAILBOX_BYTES, 0);
	if (!cmds->mailboxes)
		return -ENOMEM;

	for (int i = 0; i < HERMON_CMD_SLOTS; i++) {
		struct hermon_cmd_slot *slot = &cmds->slots[i];

		init_completion(&slot->done);
		slot->token = i;
		if (!hermon_cmd_alloc_mailbox(cmds, &slot->in) ||
		    !hermon_cmd_alloc_mailbox(cmds, &slot->out)) {
			hermon_cmd_fini(dev);
			return -ENOMEM;
		}
	}
	return 0;
}

/* These three run only while no command does. */
void hermon_cmd_restart(struct hermon_dev *dev)
{
	dev->cmds.toggle = false;
	hermon_cmd_use_polling(dev);
}

void hermon_cmd_use_polling(struct hermon_dev *dev)
{
	dev->cmds.by_event = false;
	sema_init(&dev->cmds.idle_slots, 1);
}

void hermon_cmd_use_events(struct hermon_dev *dev)
{
	dev->cmds.by_event = true;
	sema_init(&dev->cmds.idle_slots,
		  min_t(u32, dev->fw.commands, HERMON_CMD_SLOTS));
}

/* Waits for a slot, and gives it a token that no late answer can bear. */
struct hermon_cmd_slot *hermon_cmd_get_slot(struct hermon_cmds *cmds)
{
	struct hermon_cmd_slot *slot;
	unsigned int i = 0;

	down(&cmds->idle_slots);
	while (test_and_set_bit_lock(i, &cmds->busy_slots))
		i = (i + 1) % HERMON_CMD_SLOTS;

	slot = &cmds->slots[i];
	reinit_completion(&slot->done);
	slot->token += HERMON_CMD_SLOTS;
	/* The token, before hermon_cmd_complete() compares it */
	smp_store_release(&slot->awaited, true);
	return slot;
}

void hermon_cmd_put_slot(struct hermon_cmds *cmds, struct hermon_cmd_slot *slot)
{
	WRITE_ONCE(slot->awaited, false);
	clear_bit_unlock(slot - cmds->slots, &cmds->busy_slots);
	up(&cmds->idle_slots);
}

/**
 * hermon_cmd_complete() - take the answer to a command
 * @cmds: the command interface
 * @token: from the event
 * @status: likewise
 * @result: likewise
 *
 * Context: The asynchronous EQ's interrupt.
 * Return: false if no command waits for that token.
 */
bool hermon_cmd_complete(struct hermon_cmds *cmds, u16 token, u8 status,
			 u64 result)
{
	struct hermon_cmd_slot *slot = &cmds->slots[token % HERMON_CMD_SLOTS];

	/* Pairs with hermon_cmd_get_slot() */
	if (!smp_load_acquire(&slot->awaited) || slot->token != token)
		return false;

	slot->status = status;
	slot->result = result;
	WRITE_ONCE(slot->awaited, false);
	complete(&slot->done);
	return true;
}

/* The card is halted: wake every command, and wait until none touches it. */
void hermon_cmd_abort(struct hermon_cmds *cmds)
{
	guard(mutex)(&cmds->hcr_lock);
	for (int i = 0; i < HERMON_CMD_SLOTS; i++)
		complete(&cmds->slots[i].done);
}

/*
 * A clear go bit alone can be left over from the command before, while our
 * write is still on its way. The toggle tells the two apart.
 */
static bool hermon_hcr_is_free(const struct hermon_cmds *cmds, u32 control)
{
	return !(control & HERMON_HCR_GO) &&
	       !!(control & HERMON_HCR_TOGGLE) == cmds->toggle;
}

static int hermon_hcr_wait(struct hermon_dev *dev, u32 *control)
{
	struct hermon_cmds *cmds = &dev->cmds;
	int err;

	lockdep_assert_held(&cmds->hcr_lock);
	if (hermon_is_halted(dev))
		return -ECANCELED;

	err = read_poll_timeout(hermon_read32, *control,
				hermon_hcr_is_free(cmds, *control) ||
				*control == U32_MAX || hermon_is_halted(dev),
				HERMON_HCR_POLL_US,
				(u64)hermon_cmd_timeout_ms() * USEC_PER_MSEC,
				false, cmds->hcr + HERMON_HCR_CONTROL);
	if (hermon_is_halted(dev))
		return -ECANCELED;
	return *control == U32_MAX ? -ENODEV : err;
}

static void hermon_cmd_take_note(struct hermon_cmd_history *history,
				 const struct hermon_cmd *cmd,
				 struct hermon_cmd_slot *slot)
{
	slot->note = &history->notes[history->count++ % HERMON_CMD_NOTES];
	*slot->note = (struct hermon_cmd_note){
		.opcode = cmd->opcode,
		.op_modifier = cmd->op_modifier,
		.in_modifier = cmd->in_modifier,
		.token = slot->token,
	};
}

static void hermon_cmd_note_answer(const struct hermon_cmd_slot *slot)
{
	/* Later commands may have taken the place of a slow one's note. */
	if (data_race(slot->note->token) != slot->token)
		return;

	slot->note->status = slot->status;
	slot->note->answered = true;
}

static int hermon_hcr_post(struct hermon_dev *dev, const struct hermon_cmd *cmd,
			   struct hermon_cmd_slot *slot)
{
	u64 in = cmd->in.data ? slot->in.dma : cmd->immediate;
	u64 out = cmd->out.data ? slot->out.dma : 0;
	struct hermon_cmds *cmds = &dev->cmds;
	void __iomem *hcr = cmds->hcr;
	u32 control;
	int err;

	err = hermon_hcr_wait(dev, &control);
	if (err)
		return err;

	hermon_cmd_take_note(&cmds->history, cmd, slot);
	hermon_write32(upper_32_bits(in), hcr + HERMON_HCR_IN_HIGH);
	hermon_write32(lower_32_bits(in), hcr + HERMON_HCR_IN_LOW);
	hermon_write32(cmd->in_modifier, hcr + HERMON_HCR_IN_MODIFIER);
	hermon_write32(upper_32_bits(out), hcr + HERMON_HCR_OUT_HIGH);
	hermon_write32(lower_32_bits(out), hcr + HERMON_HCR_OUT_LOW);
	hermon_write32(FIELD_PREP(HERMON_HCR_TOKEN_VALUE,
				  cmds->by_event ? slot->token :
						   HERMON_POLLED_TOKEN),
		       hcr + HERMON_HCR_TOKEN);

	/* These writes stay in order, behind the mailbox and any MTT entries. */
	cmds->toggle = !cmds->toggle;
	hermon_write32(HERMON_HCR_GO |
		       FIELD_PREP(HERMON_HCR_EVENT, cmds->by_event) |
		       FIELD_PREP(HERMON_HCR_TOGGLE, cmds->toggle) |
		       FIELD_PREP(HERMON_HCR_OP_MODIFIER, cmd->op_modifier) |
		       FIELD_PREP(HERMON_HCR_OPCODE, cmd->opcode),
		       hcr + HERMON_HCR_CONTROL);
	return 0;
}

static int hermon_cmd_poll(struct hermon_dev *dev, const struct hermon_cmd *cmd,
			   struct hermon_cmd_slot *slot)
{
	void __iomem *hcr = dev->cmds.hcr;
	u32 control;
	int err;

	guard(mutex)(&dev->cmds.hcr_lock);
	err = hermon_hcr_post(dev, cmd, slot) ?: hermon_hcr_wait(dev, &control);
	if (err)
		return err;

	slot->status = FIELD_GET(HERMON_HCR_STATUS, control);
	slot->result = (u64)hermon_read32(hcr + HERMON_HCR_OUT_HIGH) << 32;
	slot->result |= hermon_read32(hcr + HERMON_HCR_OUT_LOW);
	return 0;
}

static int hermon_cmd_await(struct hermon_dev *dev,
			    const struct hermon_cmd *cmd,
			    struct hermon_cmd_slot *slot)
{
	unsigned long timeout = msecs_to_jiffies(hermon_cmd_timeout_ms());
	int err;

	mutex_lock(&dev->cmds.hcr_lock);
	err = hermon_hcr_post(dev, cmd, slot);
	mutex_unlock(&dev->cmds.hcr_lock);
	if (err)
		return err;

	if (!wait_for_completion_timeout(&slot->done, timeout))
		return -ETIMEDOUT;
	return hermon_is_halted(dev) ? -ECANCELED : 0;
}

/* Returns only once the card has let go of all memory. */
static int hermon_cmd_give_up(struct hermon_dev *dev,
			      const struct hermon_cmd *cmd, int err)
{
	const char *name = hermon_opcode_name(cmd->opcode);

	if (err != -ETIMEDOUT) {
		/* Says nothing if the cause is that the card is halted. */
		hermon_halt(dev, "%s: the card does not answer", name);
		return -EIO;
	}

	hermon_halt(dev, "%s timed out after %u ms: %s", name,
		    hermon_cmd_timeout_ms(),
		    dev->cmds.by_event && hermon_eq_has_entries(&dev->eqs.async) ?
			    "the card's interrupts do not arrive" :
			    "firmware is silent");
	return -ETIMEDOUT;
}

static void hermon_cmd_fill_mailbox(struct hermon_cmd_slot *slot,
				    const struct hermon_box *in)
{
	memcpy(slot->in.cpu, in->data, in->bytes);
	if (slot->in_used_bytes > in->bytes)
		memset(slot->in.cpu + in->bytes, 0,
		       slot->in_used_bytes - in->bytes);
	slot->in_used_bytes = in->bytes;
}

static int hermon_cmd_take_answer(struct hermon_dev *dev,
				  struct hermon_cmd *cmd,
				  const struct hermon_cmd_slot *slot)
{
	hermon_cmd_note_answer(slot);
	if (slot->status) {
		if (slot->status != cmd->expected)
			hermon_warn(dev, "%s failed with status 0x%02x: %s\n",
				    hermon_opcode_name(cmd->opcode),
				    slot->status,
				    hermon_status_name(slot->status));
		return hermon_status_errno(slot->status);
	}

	if (cmd->out.data)
		memcpy(cmd->out.data, slot->out.cpu, cmd->out.bytes);
	cmd->result = slot->result;
	return 0;
}

/**
 * hermon_cmd_run() - run a command to its end
 * @dev: the card
 * @cmd: the command, with mailboxes of at most HERMON_MAILBOX_BYTES
 *
 * A command that gets no answer halts the card.
 *
 * Context: Sleeps. Inside the gate, while the card may be restarted.
 * Return: 0; an errno for firmware's status; -ETIMEDOUT; or -EIO if the card
 * is halted or has lost the object. After any failure the card holds nothing
 * that @cmd offered it.
 */
int hermon_cmd_run(struct hermon_dev *dev, struct hermon_cmd *cmd)
{
	struct hermon_cmd_slot *slot;
	int err, outcome;
	ktime_t began;

	lockdep_assert(!READ_ONCE(dev->health.recovery) ||
		       lockdep_is_held(&dev->health.gate));
	if (cmd->about) {
		cmd->in_modifier |= cmd->about->number;
		cmd->lost = hermon_is_lost(dev, cmd->about->epoch);
	}
	if (cmd->lost) {
		hermon_halt_wait(dev);
		return -EIO;
	}
	KUNIT_STATIC_STUB_REDIRECT(hermon_cmd_run, dev, cmd);

	slot = hermon_cmd_get_slot(&dev->cmds);
	if (cmd->in.data)
		hermon_cmd_fill_mailbox(slot, &cmd->in);
	/* Firmware need not write the fields that it does not know. */
	memset(slot->out.cpu, 0, cmd->out.bytes);

	trace_hermon_command(dev, cmd, slot->token);
	began = ktime_get();
	err = dev->cmds.by_event ? hermon_cmd_await(dev, cmd, slot) :
				   hermon_cmd_poll(dev, cmd, slot);
	outcome = err ?: slot->status;
	trace_hermon_answer(dev, slot->token, outcome);
	err = err ? hermon_cmd_give_up(dev, cmd, err) :
		    hermon_cmd_take_answer(dev, cmd, slot);
	hermon_journal_note(dev->cmds.journal, cmd, outcome, began);

	hermon_cmd_put_slot(&dev->cmds, slot);
	return err;
}

/**
 * hermon_cmd_reclaim() - take memory or an object back from the card
 * @dev: the card
 * @cmd: the command that does so
 *
 * A card that refuses might go on using the memory, so it is halted.
 *
 * Context: Sleeps.
 * Return: 0 once the caller may free the memory, which is always, unless the
 * card answers with @cmd->expected.
 */
int hermon_cmd_reclaim(struct hermon_dev *dev, struct hermon_cmd *cmd)
{
	int err = hermon_cmd_run(dev, cmd);

	if (!err || cmd->lost)
		return 0;
	if (cmd->expected && err == hermon_status_errno(cmd->expected))
		return err;

	hermon_halt(dev, "firmware refused %s", hermon_opcode_name(cmd->opcode));
	return 0;
}

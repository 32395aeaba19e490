/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Firmware commands. */
#ifndef HERMON_CMD_H
#define HERMON_CMD_H

#include <linux/completion.h>
#include <linux/mutex.h>
#include <linux/semaphore.h>

#include "hw/cmd.h"

struct hermon_dev;
struct hermon_journal;
struct hermon_object;

/* As many as any known firmware takes at once */
#define HERMON_CMD_SLOTS 16

/* The caller's copy of a mailbox: ordinary memory, on the stack if it likes */
struct hermon_box {
	void *data;
	size_t bytes;
};

#define HERMON_BOX(object) ((struct hermon_box){ &(object), sizeof(object) })

/**
 * struct hermon_cmd - one command
 * @opcode: what to do
 * @op_modifier: its variant
 * @expected: a failure status that is an answer, and so is not logged
 * @lost: it is about something that the card no longer holds, and so fails
 * @about: sets @lost, and adds its number to @in_modifier; may be NULL
 * @in_modifier: usually the number of an object or a port
 * @immediate: the input, when there is no @in
 * @in: the input mailbox; the card sees zeros past its end
 * @out: the output mailbox, filled on success
 * @result: set to the output, when there is no @out
 */
struct hermon_cmd {
	enum hermon_opcode opcode;
	u8 op_modifier;
	u8 expected;
	bool lost;
	const struct hermon_object *about;
	u32 in_modifier;
	u64 immediate;
	struct hermon_box in;
	struct hermon_box out;
	u64 result;
};

struct hermon_mailbox {
	void *cpu;
	dma_addr_t dma;
};

/* A posted command, as a health report shows it */
struct hermon_cmd_note {
	u32 in_modifier;
	u16 opcode;
	u16 token;
	u8 op_modifier;
	u8 status;
	bool answered;
};

#define HERMON_CMD_NOTES 32

struct hermon_cmd_history {
	struct hermon_cmd_note notes[HERMON_CMD_NOTES];
	u32 count;
};

/* A command in flight. Its token is its index, under a count of its uses. */
struct hermon_cmd_slot {
	struct hermon_mailbox in;
	struct hermon_mailbox out;
	struct completion done;
	struct hermon_cmd_note *note;
	size_t in_used_bytes;
	u64 result;
	u16 token;
	u8 status;
	bool awaited;
};

struct hermon_cmds {
	struct mutex hcr_lock; /* the command register, @toggle and @history */
	void __iomem *hcr;
	bool toggle;
	bool by_event;
	struct dma_pool *mailboxes;
	struct semaphore idle_slots;
	unsigned long busy_slots;
	struct hermon_cmd_slot slots[HERMON_CMD_SLOTS];
	struct hermon_cmd_history history;
	struct hermon_journal *journal;
};

int hermon_cmd_init(struct hermon_dev *dev);
void hermon_cmd_fini(struct hermon_dev *dev);
void hermon_cmd_restart(struct hermon_dev *dev);
void hermon_cmd_use_events(struct hermon_dev *dev);
void hermon_cmd_use_polling(struct hermon_dev *dev);

int hermon_cmd_run(struct hermon_dev *dev, struct hermon_cmd *cmd);
int hermon_cmd_reclaim(struct hermon_dev *dev, struct hermon_cmd *cmd);

#define hermon_run(dev, op, ...) \
	hermon_cmd_run(dev, &(struct hermon_cmd){ .opcode = (op), __VA_ARGS__ })
#define hermon_reclaim(dev, op, ...) \
	hermon_cmd_reclaim(dev,      \
			   &(struct hermon_cmd){ .opcode = (op), __VA_ARGS__ })

struct hermon_cmd_slot *hermon_cmd_get_slot(struct hermon_cmds *cmds);
void hermon_cmd_put_slot(struct hermon_cmds *cmds,
			 struct hermon_cmd_slot *slot);
bool hermon_cmd_complete(struct hermon_cmds *cmds, u16 token, u8 status,
			 u64 result);
void hermon_cmd_abort(struct hermon_cmds *cmds);

#define HERMON_OPCODE_NAME_BYTES sizeof("CONF_SPECIAL_QP")

const char *hermon_opcode_name(enum hermon_opcode opcode);
const char *hermon_status_name(u8 status);
int hermon_status_errno(u8 status);

#endif

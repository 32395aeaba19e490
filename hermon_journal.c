// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Journal
 *
 * For each card since its latest probe: the answers in which it describes itself,
 * and its first, latest and failed commands, as text in debugfs. A journal lasts
 * until the module is unloaded. The card that most needs a report is one whose
 * probe has failed, and that has no devlink instance to ask.
 *
 * People publish this text, so nothing in it may tell one card from another.
 */

#include <linux/debugfs.h>
#include <linux/pci.h>
#include <linux/seq_file.h>
#include <linux/unaligned.h>

#include "hermon_journal.h"
#include "hw/fw.h"

#define HERMON_JOURNAL_COMMANDS		128
#define HERMON_JOURNAL_LINE_BYTES	16

/* Each stops short of any MAC, and of the text that a vendor may have put there. */
static const struct {
	u16 opcode;
	u16 in_modifier;
	u16 bytes;
} hermon_kept_answers[] = {
	{ HERMON_OP_QUERY_FW, 0, sizeof(struct hermon_fw_answer) },
	{ HERMON_OP_QUERY_DEV_CAP, 0, sizeof(struct hermon_cap_answer) },
	{ HERMON_OP_QUERY_PORT, 1, offsetof(struct hermon_port_answer, mac) },
	{ HERMON_OP_QUERY_PORT, 2, offsetof(struct hermon_port_answer, mac) },
	{ HERMON_OP_QUERY_FUNC, 0, sizeof(struct hermon_function_answer) },
	{ HERMON_OP_QUERY_ADAPTER, 0, offsetof(struct hermon_adapter_answer, signature_head) },
	{ HERMON_OP_QUERY_HCA, 0, offsetof(struct hermon_hca_config, flags) },
};

struct hermon_journal_answer {
	u8 data[sizeof(struct hermon_cap_answer)];
	size_t bytes;
};

struct hermon_journal_entry {
	u32 number;
	u32 in_modifier;
	u32 duration_us;
	u16 opcode;
	u8 op_modifier;
	s16 outcome;
};

struct hermon_journal_ring {
	struct hermon_journal_entry entries[HERMON_JOURNAL_COMMANDS];
	u64 count;
};

struct hermon_journal_record {
	struct hermon_journal_answer answers[ARRAY_SIZE(hermon_kept_answers)];
	struct hermon_journal_ring first, latest, failed;
	u32 commands;
};

struct hermon_journal {
	struct list_head node;
	char address[sizeof("00000000:00:00.0")];
	spinlock_t lock; /* @record */
	struct hermon_journal_record record;
};

static DEFINE_MUTEX(hermon_journals_lock);
static LIST_HEAD(hermon_journals);
static struct dentry *hermon_journals_dir;

static void hermon_journal_keep_answer(struct hermon_journal_record *record,
				       const struct hermon_cmd *cmd)
{
	for (int i = 0; i < ARRAY_SIZE(hermon_kept_answers); i++) {
		struct hermon_journal_answer *answer = &record->answers[i];

		if (cmd->opcode != hermon_kept_answers[i].opcode ||
		    cmd->in_modifier != hermon_kept_answers[i].in_modifier)
			continue;

		answer->bytes = min_t(size_t, cmd->out.bytes, hermon_kept_answers[i].bytes);
		answer->bytes = round_down(answer->bytes, sizeof(__be32));
		memcpy(answer->data, cmd->out.data, answer->bytes);
	}
}

static void hermon_journal_push(struct hermon_journal_ring *ring,
				const struct hermon_journal_entry *entry)
{
	ring->entries[ring->count++ % HERMON_JOURNAL_COMMANDS] = *entry;
}

/**
 * hermon_journal_note() - record a command that has ended
 * @journal: the card's, or NULL
 * @cmd: the command, with its output
 * @outcome: firmware's status, or an errno if it gave none
 * @began: when it got its slot
 */
void hermon_journal_note(struct hermon_journal *journal, const struct hermon_cmd *cmd,
			 int outcome, ktime_t began)
{
	struct hermon_journal_entry entry = {
		.in_modifier = cmd->in_modifier,
		.duration_us = ktime_us_delta(ktime_get(), began),
		.opcode = cmd->opcode,
		.op_modifier = cmd->op_modifier,
		.outcome = outcome,
	};
	struct hermon_journal_record *record;

	if (!journal)
		return;

	guard(spinlock)(&journal->lock);
	record = &journal->record;
	entry.number = ++record->commands;
	hermon_journal_push(record->first.count < HERMON_JOURNAL_COMMANDS ? &record->first :
									    &record->latest,
			    &entry);
	if (outcome)
		hermon_journal_push(&record->failed, &entry);
	else if (cmd->out.data)
		hermon_journal_keep_answer(record, cmd);
}

static void hermon_journal_show_answer(struct seq_file *out, int i,
				       const struct hermon_journal_answer *answer)
{
	for (size_t line = 0; line < answer->bytes; line += HERMON_JOURNAL_LINE_BYTES) {
		size_t end = min(line + HERMON_JOURNAL_LINE_BYTES, answer->bytes);

		seq_printf(out, "answer %s %u 0x%02zx",
			   hermon_opcode_name(hermon_kept_answers[i].opcode),
			   hermon_kept_answers[i].in_modifier, line);
		for (size_t at = line; at < end; at += sizeof(__be32))
			seq_printf(out, " %08x", get_unaligned_be32(answer->data + at));
		seq_putc(out, '\n');
	}
}

static void hermon_journal_show_ring(struct seq_file *out, const char *kind,
				     const struct hermon_journal_ring *ring)
{
	for (int i = 0; i < HERMON_JOURNAL_COMMANDS; i++) {
		const struct hermon_journal_entry *entry =
			&ring->entries[(ring->count + i) % HERMON_JOURNAL_COMMANDS];

		if (!entry->opcode)
			continue;

		seq_printf(out, "%s %u %s op %u in 0x%x us %u ", kind, entry->number,
			   hermon_opcode_name(entry->opcode), entry->op_modifier,
			   entry->in_modifier, entry->duration_us);
		if (entry->outcome < 0)
			seq_printf(out, "unanswered %pe\n", ERR_PTR(entry->outcome));
		else
			seq_printf(out, "status 0x%02x\n", entry->outcome);
	}
}

static int hermon_journal_show(struct seq_file *out, void *unused)
{
	struct hermon_journal *journal = out->private;
	const struct hermon_journal_record *record = &journal->record;

	guard(spinlock)(&journal->lock);
	for (int i = 0; i < ARRAY_SIZE(record->answers); i++)
		hermon_journal_show_answer(out, i, &record->answers[i]);
	hermon_journal_show_ring(out, "command", &record->first);
	hermon_journal_show_ring(out, "command", &record->latest);
	hermon_journal_show_ring(out, "failed", &record->failed);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(hermon_journal);

/* Returns the card's journal, emptied, or NULL for want of memory. */
struct hermon_journal *hermon_journal_begin(struct pci_dev *pdev)
{
	struct hermon_journal *journal;

	guard(mutex)(&hermon_journals_lock);
	list_for_each_entry(journal, &hermon_journals, node) {
		if (strcmp(journal->address, pci_name(pdev)))
			continue;

		spin_lock(&journal->lock);
		memset(&journal->record, 0, sizeof(journal->record));
		spin_unlock(&journal->lock);
		return journal;
	}

	journal = kvzalloc(sizeof(*journal), GFP_KERNEL);
	if (!journal)
		return NULL;

	strscpy(journal->address, pci_name(pdev));
	spin_lock_init(&journal->lock);
	list_add(&journal->node, &hermon_journals);

	/* A kernel in lockdown, as under Secure Boot, opens only read-only files. */
	debugfs_create_file(journal->address, 0400, hermon_journals_dir, journal,
			    &hermon_journal_fops);
	return journal;
}

void hermon_journals_init(void)
{
	hermon_journals_dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
}

void hermon_journals_fini(void)
{
	struct hermon_journal *journal, *next;

	debugfs_remove(hermon_journals_dir);
	list_for_each_entry_safe(journal, next, &hermon_journals, node)
		kvfree(journal);
}

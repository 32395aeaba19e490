/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a card has been asked and has answered, for "hermonctl report". */
#ifndef HERMON_JOURNAL_H
#define HERMON_JOURNAL_H

#include <linux/ktime.h>

#include "hermon_cmd.h"

struct hermon_journal;
struct pci_dev;

void hermon_journals_init(void);
void hermon_journals_fini(void);
struct hermon_journal *hermon_journal_begin(struct pci_dev *pdev);
void hermon_journal_note(struct hermon_journal *journal, const struct hermon_cmd *cmd,
			 int outcome, ktime_t began);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Which cards hermon takes at boot. udev loads mlx4_core as ever, and a soft
 * dependency loads hermon just before. So mlx4 gets every card that hermon does
 * not take, refuses, or has no module for, and an initramfs that holds mlx4_core
 * gains hermon by itself.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hermonctl.h"

#define SETTINGS_DIRECTORY "/etc/modprobe.d"
#define SETTINGS SETTINGS_DIRECTORY "/hermon-cards.conf"
#define DRAFT SETTINGS ".new"
#define OPTION "options " HERMON " cards="

void read_boot_list(struct list *list)
{
	char *settings = read_all(SETTINGS);
	char *option = settings ? strstr(settings, "\n" OPTION) : NULL;

	list_parse(list, option ? option + strlen("\n" OPTION) : NULL);
	free(settings);
}

static bool write_settings(const struct list *list)
{
	char *cards;
	FILE *draft;
	bool written;

	mkdir(SETTINGS_DIRECTORY, 0755);
	draft = fopen(DRAFT, "we");
	if (!draft)
		return false;

	cards = list_spell(list);
	fputs("# Written by \"hermonctl switch --persist\"; \"revert --persist\" removes it.\n"
	      "softdep " MLX4 " pre: " HERMON "\n", draft);
	fprintf(draft, OPTION "%s\n", cards);
	free(cards);
	written = !fflush(draft) && !fchmod(fileno(draft), 0644) && !fsync(fileno(draft));
	return !fclose(draft) && written && !rename(DRAFT, SETTINGS);
}

/* Every kernel's: an image that is left out would boot with the old list. */
static bool update_initramfs(void)
{
	int status = run(NULL, "update-initramfs", "-u", "-k", "all");

	if (status < 0 && errno == ENOENT) {
		warnx("there is no update-initramfs: if the initramfs holds " MLX4 ", "
		      "rebuild it now");
		return true;
	}
	if (status)
		warnx("update-initramfs failed, so the next boot may ignore the change: "
		      "mend that, and repeat this command");
	return !status;
}

bool write_boot_list(const struct list *list)
{
	if (list->count ? !write_settings(list) : unlink(SETTINGS) && errno != ENOENT) {
		warn("cannot change " SETTINGS);
		unlink(DRAFT);
		return false;
	}
	return update_initramfs();
}

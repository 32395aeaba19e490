/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HERMONCTL_H
#define HERMONCTL_H

#include <err.h>
#include <glob.h>
#include <stdbool.h>
#include <stdio.h>

#include "../include/hermon_version.h"

#define PCI_DEVICES "/sys/bus/pci/devices/"
#define PCI_DRIVERS "/sys/bus/pci/drivers/"
#define HERMON "hermon"
#define MLX4 "mlx4_core"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define FORMAT(n) __attribute__((format(printf, n, (n) + 1)))

enum status {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_NO_PORT = 77,
};

/* The most that the module's "cards" parameter can list */
enum { MAX_CARDS = 32, MAX_PORTS = 2 };

/* A name, or a short line from sysfs: printable ASCII, and empty if there is none. */
struct word {
	char text[96];
};

struct card {
	struct word address;
	const char *model;
	bool is_virtual;
};

struct request {
	struct card *cards;
	size_t count;
	bool named; /* the cards were, rather than being all that there are */
	bool force, persist;
	const char *output;
};

/* system.c: paths are formats. */
bool is(struct word word, const char *text);
struct word printable(const char *text);
struct word last_name(const char *path);
struct word read_word(const char *path, ...) FORMAT(1);
struct word link_target(const char *path, ...) FORMAT(1);
char *read_all(const char *path, ...) FORMAT(1); /* to be freed; or NULL, and errno */
int write_text(const char *text, const char *path, ...) FORMAT(2); /* 0 or an errno */
glob_t find(const char *pattern, ...) FORMAT(1);
FILE *collect(char **text); /* closing it completes *text, which is to be freed */
void defer_signals(bool defer);
void await_udev(void);

/* The exit status; or -1, and errno. With @output, that gets what it prints. */
int run_argv(char **output, const char *const *argv);
#define run(output, ...) run_argv(output, (const char *const[]){ __VA_ARGS__, NULL })

/* card.c */
bool parse_address(const char *text, struct word *address);
enum status choose_cards(struct request *request, char **names, int count);
struct word card_driver(const struct card *card);
struct word card_device(const struct card *card);
struct word port_attribute(const struct card *card, int port, const char *name);
struct word port_interface(const struct card *card, int port);
struct word card_obstacle(const struct card *card, const char *to); /* why it cannot go there */

/* port_types.c: as sysfs spells them, and empty for a port that is not there */
struct port_types {
	struct word layers[MAX_PORTS];
};

struct port_types read_port_types(const struct card *card);
bool restore_port_types(const struct card *card, const struct port_types *types); /* had to? */

/* list.c: addresses, spelled as for the "cards" parameter */
struct list {
	struct word addresses[MAX_CARDS];
	size_t count;
};

void list_parse(struct list *list, char *text);
bool list_has(const struct list *list, struct word address);
bool list_set(struct list *list, struct word address, bool listed); /* false if full */
char *list_spell(const struct list *list); /* to be freed */

/* users.c: prints a line for each, after @prefix, and returns how many. */
unsigned int show_users(FILE *out, const char *prefix, const struct card *card);

/* persist.c */
void read_boot_list(struct list *list);
bool write_boot_list(const struct list *list);

/* loopback.c */
enum verdict { SKIPPED, PASSED, FAILED };

struct ibv_context;
enum verdict loop_back(struct ibv_context *context, int port, struct word *why);

/* selftest.c: the worst verdict of its ports */
enum verdict test_card(FILE *out, const struct card *card);

enum status command_status(const struct request *request);
enum status command_switch(const struct request *request);
enum status command_revert(const struct request *request);
enum status command_selftest(const struct request *request);
enum status command_report(const struct request *request);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * hermonctl switch and revert. Whatever can be found wrong beforehand is, so that
 * a refusal leaves every card as it was.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "hermonctl.h"

#define CARDS_PARAMETER "/sys/module/" HERMON "/parameters/cards"
#define TURN_FILE "/run/hermonctl.lock"

struct move {
	const struct card *card;
	struct word from;
	struct port_types types;
	bool retyped; /* the new driver chose other types */
};

struct plan {
	const char *to;
	struct move moves[MAX_CARDS];
	size_t count;
};

static bool is_switch(const struct plan *plan)
{
	return !strcmp(plan->to, HERMON);
}

/* Cards that are where they should be stay in the plan, for --persist. */
static bool plan_card(struct plan *plan, const struct request *request, const struct card *card)
{
	struct word obstacle = card_obstacle(card, plan->to), from = card_driver(card);
	char prefix[sizeof(struct word) + 32];
	struct move *move;

	if (!is(obstacle, "") && !is(from, plan->to)) {
		warnx("%s: %s", card->address.text, obstacle.text);
		return !request->named && !is(from, HERMON);
	}
	if (card->is_virtual)
		return true;
	if (plan->count == MAX_CARDS) {
		warnx("%s: at most %d cards can be moved", card->address.text, MAX_CARDS);
		return false;
	}

	move = &plan->moves[plan->count++];
	*move = (struct move){ .card = card, .from = from };
	if (is(from, plan->to))
		return true;

	move->types = read_port_types(card);
	snprintf(prefix, sizeof(prefix), "hermonctl: %s is in use: ", card->address.text);
	if (request->force || !show_users(stderr, prefix, card))
		return true;

	warnx("%s: stop what uses it, or add --force", card->address.text);
	return false;
}

/* After an upgrade, the module that an earlier switch loaded would be tried in its place. */
static void unload_stale_module(void)
{
	struct word loaded = read_word("/sys/module/" HERMON "/srcversion");
	glob_t held = find(PCI_DRIVERS HERMON "/*:*");
	char *installed;

	if (!run(&installed, "modinfo", "--field=srcversion", HERMON) && !is(loaded, "") &&
	    !strstr(installed, loaded.text) && (held.gl_pathc || run(NULL, "rmmod", HERMON)))
		warnx("the hermon that is loaded is not the one that is installed: "
		      "to change over, revert all cards and switch again");
	free(installed);
	globfree(&held);
}

static bool load_driver(const struct plan *plan)
{
	if (!is_switch(plan)) {
		/* As udev would. A blacklisted or missing one is the administrator's choice. */
		run(NULL, "modprobe", "--quiet", "--use-blacklist", "--all", MLX4, "mlx4_en",
		    "mlx4_ib");
		return !access(PCI_DRIVERS MLX4, F_OK) || !run(NULL, "modprobe", MLX4);
	}
	unload_stale_module();
	return !access(PCI_DRIVERS HERMON, F_OK) || !run(NULL, "modprobe", HERMON, "cards=none");
}

/* Keeps the module's own list true, unless it takes all cards or is not loaded. */
static bool offer_to_hermon(const struct card *card, bool offered)
{
	char *text = read_all(CARDS_PARAMETER);
	struct list list;
	int error;

	if (!text || !strcmp(text, "all\n")) {
		free(text);
		return true;
	}
	list_parse(&list, text);
	free(text);
	if (!list_set(&list, card->address, offered))
		return false;

	text = list_spell(&list);
	error = write_text(text, CARDS_PARAMETER);
	free(text);
	if (error)
		warnx("cannot write " CARDS_PARAMETER ": %s", strerror(error));
	return !error;
}

/* Writing to "bind" returns when the driver's probe has. An empty @driver is none. */
static bool hand_over(const struct card *card, const char *driver)
{
	const char *address = card->address.text;
	struct word holder = card_driver(card);
	int error = 0;

	if (!offer_to_hermon(card, !strcmp(driver, HERMON)))
		return false;
	if (is(holder, driver))
		return true;

	if (!is(holder, ""))
		error = write_text(address, PCI_DEVICES "%s/driver/unbind", address);
	if (error) {
		warnx("%s: %s does not let go: %s", address, holder.text, strerror(error));
		return false;
	}

	if (*driver)
		error = write_text(address, PCI_DRIVERS "%s/bind", driver);
	if (is(card_driver(card), driver))
		return true;

	warnx("%s: %s could not start the card: %s; the kernel log says why", address, driver,
	      strerror(error ?: ENODEV));
	return false;
}

static void put_back(const struct move *move)
{
	const char *address = move->card->address.text;

	if (!hand_over(move->card, move->from.text)) {
		warnx("%s: it could not be put back; a reboot will reset it", address);
	} else if (!is(move->from, "")) {
		restore_port_types(move->card, &move->types);
		warnx("%s: back with %s", address, move->from.text);
	}
}

static void complete(struct move *move, const char *driver)
{
	printf("%s: %s %s\n", move->card->address.text,
	       is(move->from, driver) ? "already with" : "now with", driver);
	move->retyped = restore_port_types(move->card, &move->types);
}

/* All of the cards, or none. */
static bool switch_cards(struct plan *plan)
{
	for (size_t done = 0; done < plan->count; done++) {
		if (hand_over(plan->moves[done].card, HERMON))
			continue;

		for (size_t i = 0; i <= done; i++)
			if (!is(plan->moves[i].from, HERMON))
				put_back(&plan->moves[i]);
		warnx("\"hermonctl report\" can now record what went wrong");
		return false;
	}
	for (size_t i = 0; i < plan->count; i++)
		complete(&plan->moves[i], HERMON);
	return true;
}

/* As many of the cards as will go. */
static bool revert_cards(struct plan *plan)
{
	bool all = true;

	for (size_t i = 0; i < plan->count; i++) {
		if (hand_over(plan->moves[i].card, MLX4)) {
			complete(&plan->moves[i], MLX4);
		} else {
			put_back(&plan->moves[i]);
			all = false;
		}
	}
	return all;
}

/* A host whose uplink came back as InfiniBand could not be reached. */
static bool would_boot_alike(const struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		if (!plan->moves[i].retyped)
			continue;

		warnx("%s: at boot its ports would have other types, so the switch does not "
		      "persist: set hermon's port_type parameter, and repeat this command",
		      plan->moves[i].card->address.text);
		return false;
	}
	return true;
}

static bool persist(const struct plan *plan, const struct request *request)
{
	struct list list;

	if (is_switch(plan) && !would_boot_alike(plan))
		return false;

	/* Reverting all forgets also those that have left the host. */
	read_boot_list(&list);
	if (!is_switch(plan) && !request->named)
		list.count = 0;
	for (size_t i = 0; i < plan->count; i++)
		if (!list_set(&list, plan->moves[i].card->address, is_switch(plan)))
			return false;
	return write_boot_list(&list);
}

static void check_installed(void)
{
	char *unused;

	if (run(&unused, "modinfo", "--filename", HERMON))
		warnx("hermon is not installed for this kernel; until it is, "
		      "mlx4 takes the cards at boot");
	free(unused);
}

/* Held until the process ends. Only root can open it, and so hold up a move. */
static void claim_turn(void)
{
	int fd = open(TURN_FILE, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0)
		err(STATUS_FAILED, "cannot open %s", TURN_FILE);
	if (flock(fd, LOCK_EX | LOCK_NB))
		errx(STATUS_FAILED, "another hermonctl is moving cards");
}

static enum status move_cards(const struct request *request, const char *to)
{
	struct plan plan = { .to = to };
	bool well = true;

	claim_turn();
	for (size_t i = 0; i < request->count; i++)
		well &= plan_card(&plan, request, &request->cards[i]);
	if (!well)
		return STATUS_FAILED;
	if (!plan.count && is_switch(&plan)) {
		warnx("there is no card that hermon can take");
		return STATUS_FAILED;
	}
	if (!plan.count) {
		puts("there is no card to revert");
	} else if (!load_driver(&plan)) {
		warnx("cannot load %s; no card was moved", to);
		return STATUS_FAILED;
	}

	defer_signals(true);
	well = is_switch(&plan) ? switch_cards(&plan) : revert_cards(&plan);
	await_udev();

	/* Even after a revert that failed, so that a reboot completes it. */
	if (request->persist && (well || !is_switch(&plan)))
		well &= persist(&plan, request);
	if (request->persist && well && is_switch(&plan))
		check_installed();
	return well ? STATUS_OK : STATUS_FAILED;
}

enum status command_switch(const struct request *request)
{
	return move_cards(request, HERMON);
}

enum status command_revert(const struct request *request)
{
	return move_cards(request, MLX4);
}

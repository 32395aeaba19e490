/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* ibdm: arguments, messages and exit statuses. */
#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

enum status {
	STATUS_FOUND = 0,
	STATUS_NOTHING = 1,
	STATUS_USAGE = 2,
	STATUS_COULD_NOT_LOOK = 3,
	STATUS_PROCEED = -1,
};

enum { OPTION_SRP = 256, OPTION_RESCAN };

/* A signal that comes just before a wait is seen after this long. */
enum { SIGNAL_CHECK_MS = 1000 };

struct command {
	struct ibdm *dm;
	bool json, srp, watch;
	const char *device;
	unsigned long port;
	struct selection selection;
};

static const char usage[] =
	"usage: ibdm [OPTION...] [GUID|GID...]        show I/O units and their controllers\n"
	"       ibdm watch [OPTION...] [GUID|GID...]  print a line for each change\n"
	"\n"
	"  -C, --Ca NAME       use only this card\n"
	"  -P, --Port NUMBER   use only this port\n"
	"  -j, --json          print JSON\n"
	"      --srp           print lines for ib_srp's add_target, from one local port\n"
	"  -t, --timeout MS    wait this long for an answer (4000)\n"
	"  -r, --retries N     then ask again this often (3)\n"
	"  -w, --window N      requests under way at once (128)\n"
	"      --rescan S      watch: also look every S seconds; 0 for never (60)\n"
	"  -h, --help\n"
	"  -V, --version\n"
	"\n"
	"A GUID or GID picks out a unit, one of its ports, or a controller.\n"
	"Exit status: 0 found, 1 nothing found, 2 bad usage, 3 could not look.\n";

static volatile sig_atomic_t stopped;

static enum status refuse(const char *text, const char *problem)
{
	fputs("ibdm: ", stderr);
	quote_for_terminal(stderr, text);
	fprintf(stderr, " %s\n", problem);
	return STATUS_USAGE;
}

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/* Too large a number comes out as the largest, which no option takes. */
static bool parse_number(const char *text, unsigned long *value)
{
	char *end;

	*value = strtoul(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return isdigit((unsigned char)*text) && !*end;
}

static enum status set_number(struct ibdm *dm, enum ibdm_option option,
			      const char *problem)
{
	unsigned long value;

	if (!parse_number(trim(optarg), &value) || ibdm_set(dm, option, value))
		return refuse(optarg, problem);
	return STATUS_PROCEED;
}

static enum status take_option(struct command *command, int option)
{
	struct ibdm *dm = command->dm;

	switch (option) {
	case 'C':
		command->device = trim(optarg);
		if (ibdm_select(dm, command->device, command->port))
			return refuse(optarg, "is not a card's name, of 1 to 19 characters");
		return STATUS_PROCEED;
	case 'P':
		if (!parse_number(trim(optarg), &command->port) || command->port > UINT8_MAX ||
		    ibdm_select(dm, command->device, command->port))
			return refuse(optarg, "is not a port's number, from 1 to 254");
		return STATUS_PROCEED;
	case 'j':
		command->json = true;
		return STATUS_PROCEED;
	case OPTION_SRP:
		command->srp = true;
		return STATUS_PROCEED;
	case 't':
		return set_number(dm, IBDM_TIMEOUT_MS, "is not a timeout, from 1 to 3600000 ms");
	case 'r':
		return set_number(dm, IBDM_RETRIES, "is not a number of retries, from 0 to 100");
	case 'w':
		return set_number(dm, IBDM_WINDOW, "is not a window, from 1 to 256");
	case OPTION_RESCAN:
		return set_number(dm, IBDM_RESCAN_S, "is not an interval, from 0 to 86400 s");
	case 'h':
		fputs(usage, stdout);
		return STATUS_FOUND;
	case 'V':
		puts("ibdm " IBDM_VERSION);
		return STATUS_FOUND;
	default:
		fputs("Try 'ibdm --help'.\n", stderr);
		return STATUS_USAGE;
	}
}

static enum status parse_arguments(struct command *command, int argc, char **argv)
{
	static const struct option options[] = {
		{ "Ca", required_argument, NULL, 'C' },
		{ "ca", required_argument, NULL, 'C' },
		{ "Port", required_argument, NULL, 'P' },
		{ "port", required_argument, NULL, 'P' },
		{ "json", no_argument, NULL, 'j' },
		{ "srp", no_argument, NULL, OPTION_SRP },
		{ "timeout", required_argument, NULL, 't' },
		{ "retries", required_argument, NULL, 'r' },
		{ "window", required_argument, NULL, 'w' },
		{ "rescan", required_argument, NULL, OPTION_RESCAN },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	struct selection *selection = &command->selection;
	int option;

	while ((option = getopt_long(argc, argv, "C:P:jt:r:w:hV", options, NULL)) != -1) {
		enum status status = take_option(command, option);

		if (status != STATUS_PROCEED)
			return status;
	}
	command->watch = optind < argc && !strcasecmp(trim(argv[optind]), "watch");
	for (int i = optind + command->watch; i < argc; i++)
		if (!parse_identifier(argv[i], &selection->identifiers[selection->count++]))
			return refuse(argv[i], "is neither a GUID, such as 0x0002c90300001234, "
				      "nor a GID, such as fe80::2:c903:0:1235");
	if (command->srp && (command->json || command->watch))
		return refuse("--srp", "goes with neither --json nor watch");
	return STATUS_PROCEED;
}

static void explain(const struct command *command, enum ibdm_error error)
{
	fputs("ibdm: ", stderr);
	if (error != IBDM_NO_PORT || (!command->device && !command->port)) {
		fprintf(stderr, "%s\n", ibdm_error_text(error));
		return;
	}
	fputs("no InfiniBand port matches", stderr);
	if (command->device) {
		fputs(" -C ", stderr);
		quote_for_terminal(stderr, command->device);
	}
	if (command->port)
		fprintf(stderr, " -P %lu", command->port);
	fputs("; ibstat lists the cards and their ports\n", stderr);
}

/* An inactive port is worth a word only if no other could look. */
static unsigned int warn_of_ports(struct ibdm *dm, bool inactive_too)
{
	unsigned int count = 0;

	FOR_EACH(port, ibdm_ports(dm)) {
		if (port->error && (port->active || inactive_too)) {
			fprintf(stderr, "ibdm: %s port %u: %s\n", port->device, port->number,
				ibdm_error_text(port->error));
			count++;
		}
	}
	return count;
}

static unsigned int warn_of_units(struct ibdm *dm, const struct selection *selection)
{
	unsigned int count = 0;

	FOR_EACH(unit, ibdm_units(dm)) {
		if (unit->error && selects(selection, unit, NULL, NULL)) {
			fprintf(stderr, "ibdm: unit 0x%016" PRIx64 ": %s\n", unit->guid,
				ibdm_error_text(unit->error));
			count++;
		}
		FOR_EACH(controller, unit->controllers) {
			if (controller->error && selects(selection, unit, NULL, controller)) {
				fprintf(stderr, "ibdm: unit 0x%016" PRIx64 " slot %u: %s\n",
					unit->guid, controller->slot,
					ibdm_error_text(controller->error));
				count++;
			}
		}
	}
	return count;
}

static bool has_controller(struct ibdm *dm, const struct selection *selection)
{
	FOR_EACH(unit, ibdm_units(dm))
		FOR_EACH(controller, unit->controllers)
			if (controller->has_profile && selects(selection, unit, NULL, controller))
				return true;
	return false;
}

static enum status show(struct command *command)
{
	static const struct selection everything;
	const struct selection *selection = &command->selection;
	struct ibdm *dm = command->dm;
	enum ibdm_error error;
	unsigned int problems;
	bool found;

	/* A line does not say from which local port it works. */
	ibdm_set(dm, IBDM_FIRST_PORT, command->srp);
	error = ibdm_scan(dm);
	problems = warn_of_ports(dm, error);
	if (error && (!problems || error == IBDM_NO_MEMORY))
		explain(command, error);

	found = has_controller(dm, selection);
	/* What was asked for and is missing may be in any unit that failed. */
	problems += warn_of_units(dm, found ? selection : &everything);
	if (command->srp)
		found = print_srp(stdout, stderr, dm, selection);
	else if (command->json)
		print_json(stdout, dm, selection, error, !error && !problems);
	else
		print_tree(stdout, dm, selection);

	if (error || (problems && !found))
		return STATUS_COULD_NOT_LOOK;
	if (!found)
		fprintf(stderr, "ibdm: no %s found\n",
			command->srp ? "SRP target" : "I/O controller");
	return found ? STATUS_FOUND : STATUS_NOTHING;
}

static void take_event(const struct ibdm_event *event, void *context)
{
	const struct command *command = context;

	if (event->unit && !selects(&command->selection, event->unit, NULL, event->controller))
		return;
	if (command->json)
		print_json_event(stdout, event);
	else
		print_event(stdout, event);
	if (fflush(stdout))
		stopped = true;
}

static void take_signal(int number)
{
	stopped = true;
}

static enum status watch(struct command *command)
{
	struct sigaction action = { .sa_handler = take_signal, .sa_flags = SA_RESTART };
	struct ibdm *dm = command->dm;
	enum ibdm_error error;

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	/* So that a closed pipe still ends the subscriptions. */
	signal(SIGPIPE, SIG_IGN);

	error = ibdm_watch(dm, take_event, command);
	if (error == IBDM_NO_PORT) {
		explain(command, error);
		fputs("ibdm: waiting for one\n", stderr);
		error = IBDM_OK;
	}
	while (!error && !stopped)
		error = ibdm_dispatch(dm, SIGNAL_CHECK_MS);
	if (error)
		explain(command, error);
	return error ? STATUS_COULD_NOT_LOOK : STATUS_FOUND;
}

int main(int argc, char **argv)
{
	struct command command = {
		.dm = ibdm_new(),
		.selection.identifiers = calloc(argc, sizeof(struct identifier)),
	};
	enum status status = STATUS_COULD_NOT_LOOK;

	setlocale(LC_CTYPE, "");
	if (command.dm && command.selection.identifiers)
		status = parse_arguments(&command, argc, argv);
	else
		perror("ibdm");
	if (status == STATUS_PROCEED)
		status = command.watch ? watch(&command) : show(&command);
	if (fflush(stdout) || ferror(stdout)) {
		fputs("ibdm: cannot write the output\n", stderr);
		status = STATUS_COULD_NOT_LOOK;
	}
	ibdm_free(command.dm);
	free(command.selection.identifiers);
	return status;
}

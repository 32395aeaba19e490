/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* hermonctl: its arguments. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hermonctl.h"

static const char usage[] =
	"usage: hermonctl status [PCI...]                        show the cards\n"
	"       hermonctl switch [--force] [--persist] [PCI...]  move them to hermon\n"
	"       hermonctl revert [--force] [--persist] [PCI...]  move them to mlx4\n"
	"       hermonctl selftest [PCI...]                      loop traffic back, and check it\n"
	"       hermonctl report [--output FILE] [PCI...]        write a file for a bug report\n"
	"\n"
	"  -f, --force        even a card that is in use\n"
	"  -p, --persist      also after a reboot\n"
	"  -o, --output FILE  in place of hermon-report.txt; - is standard output\n"
	"  -h, --help\n"
	"  -V, --version\n"
	"\n"
	"PCI is an address such as 0000:01:00.0; with none, all cards are meant.\n"
	"Exit status: 0 done, 1 failed or refused, 2 bad usage, 77 no port to test.\n";

static const struct option options[] = {
	{ "force", no_argument, NULL, 'f' },	    { "persist", no_argument, NULL, 'p' },
	{ "output", required_argument, NULL, 'o' }, { "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },	    {},
};

static const struct command {
	const char *name;
	enum status (*perform)(const struct request *request);
	bool moves, writes;
} commands[] = {
	{ "status", command_status, false, false },
	{ "switch", command_switch, true, false },
	{ "revert", command_revert, true, false },
	{ "selftest", command_selftest, false, false },
	{ "report", command_report, false, true },
};

static void take_options(struct request *request, int argc, char **argv)
{
	int option;

	while ((option = getopt_long(argc, argv, "fpo:hV", options, NULL)) != -1) {
		switch (option) {
		case 'f':
			request->force = true;
			break;
		case 'p':
			request->persist = true;
			break;
		case 'o':
			request->output = optarg;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(STATUS_OK);
		case 'V':
			puts("hermonctl " HERMON_VERSION);
			exit(STATUS_OK);
		default:
			errx(STATUS_USAGE, "see hermonctl --help");
		}
	}
}

static const struct command *find_command(const char *name)
{
	if (!name) {
		fputs(usage, stderr);
		exit(STATUS_USAGE);
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcasecmp(name, commands[i].name))
			return &commands[i];
	errx(STATUS_USAGE, "\"%s\" is not status, switch, revert, selftest or report",
	     printable(name).text);
}

/* A plain "su" leaves root with a PATH that lacks modprobe. */
static void extend_path(void)
{
	char *path;

	if (asprintf(&path, "%s:/usr/sbin:/sbin", getenv("PATH") ?: "/usr/bin:/bin") < 0)
		errx(STATUS_FAILED, "out of memory");
	setenv("PATH", path, 1);
	free(path);
}

int main(int argc, char **argv)
{
	const struct command *command;
	struct request request = {};
	enum status status;

	take_options(&request, argc, argv);
	command = find_command(argv[optind]);
	if ((request.force || request.persist) && !command->moves)
		errx(STATUS_USAGE, "--force and --persist are for switch and revert");
	if (request.output && !command->writes)
		errx(STATUS_USAGE, "--output is for report");

	status = choose_cards(&request, argv + optind + 1, argc - optind - 1);
	if (!status && (command->moves || command->writes) && geteuid()) {
		warnx("only root can %s", command->name);
		status = STATUS_FAILED;
	}
	if (!status) {
		extend_path();
		status = command->perform(&request);
	}
	free(request.cards);
	return status;
}

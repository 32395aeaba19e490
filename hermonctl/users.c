/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Who would lose a card if its driver went: processes, the kernel, and the network's set-up. */
#include <errno.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "hermonctl.h"

struct tally {
	FILE *out;
	const char *prefix;
	const struct card *card;
	unsigned int count;
};

FORMAT(2) static void tell(struct tally *tally, const char *format, ...)
{
	va_list arguments;

	fputs(tally->prefix, tally->out);
	va_start(arguments, format);
	vfprintf(tally->out, format, arguments);
	va_end(arguments);
	fputc('\n', tally->out);
	tally->count++;
}

/* By number, since a container may know the device by another path. */
static bool is_device_of(const struct card *card, const char *path)
{
	struct stat file;

	return !stat(path, &file) && S_ISCHR(file.st_mode) &&
	       is(link_target("/sys/dev/char/%u:%u/device", major(file.st_rdev),
			      minor(file.st_rdev)),
		  card->address.text);
}

static bool has_open(const struct card *card, const char *process)
{
	glob_t files = find("%s/fd/*", process);
	bool found = false;

	for (size_t i = 0; i < files.gl_pathc && !found; i++) {
		struct word name = link_target("%s", files.gl_pathv[i]);

		/* To stat just any file could hang on a dead mount. */
		if (strstr(name.text, "uverbs") || strstr(name.text, "umad") ||
		    strstr(name.text, "issm"))
			found = is_device_of(card, files.gl_pathv[i]);
	}
	globfree(&files);
	return found;
}

static void tell_processes(struct tally *tally)
{
	glob_t processes = find("/proc/[1-9]*");

	for (size_t i = 0; i < processes.gl_pathc; i++) {
		const char *process = processes.gl_pathv[i];

		if (has_open(tally->card, process))
			tell(tally, "process %s (%s) has it open", last_name(process).text,
			     read_word("%s/comm", process).text);
	}
	globfree(&processes);
}

/* These have QPs on any card, and IPoIB's use shows in its interfaces. */
static bool is_always_there(const char *module)
{
	return !strcmp(module, "ib_core") || !strcmp(module, "ib_ipoib") ||
	       !strcmp(module, "mlx4_ib");
}

/* Lines are like "link mlx4_0/1 lqpn 520 type RC ... comm [rdma_cm]". */
static void tell_modules(struct tally *tally)
{
	struct word device = card_device(tally->card);
	char *listing, *rest, name[64], module[64];
	unsigned int queues = 0;
	int status;

	if (is(device, ""))
		return;

	status = run(&listing, "rdma", "resource", "show", "qp");
	if (status)
		tell(tally, "perhaps by storage: \"rdma resource show qp\" failed: %s",
		     status < 0 ? strerror(errno) : printable(listing).text);

	for (rest = listing; rest && !status;) {
		const char *line = strsep(&rest, "\n"), *owner = strstr(line, " comm [");

		if (owner && !strstr(line, " pid ") && sscanf(line, "link %63[^/]", name) == 1 &&
		    is(device, name) && sscanf(owner, " comm [%63[^]]", module) == 1)
			queues += !is_always_there(module);
	}
	if (queues)
		tell(tally, "the kernel has %u QP%s on it, as for NVMe, NFS or SRP", queues,
		     queues == 1 ? "" : "s");
	free(listing);
}

/* An interface gives itself a link-local address; any other was somebody's choice. */
static bool is_chosen(const struct sockaddr *address)
{
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)address;

	return address &&
	       (address->sa_family == AF_INET ||
		(address->sa_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&v6->sin6_addr)));
}

static bool has_address(const char *interface)
{
	struct ifaddrs *addresses;
	bool found = false;

	if (getifaddrs(&addresses))
		err(STATUS_FAILED, "cannot list the host's addresses");

	/* An alias is named as in "eth0:1". */
	for (const struct ifaddrs *a = addresses; a; a = a->ifa_next)
		found |= is_chosen(a->ifa_addr) && strcspn(a->ifa_name, ":") == strlen(interface) &&
			 !strncmp(a->ifa_name, interface, strlen(interface));
	freeifaddrs(addresses);
	return found;
}

static void tell_interface(struct tally *tally, const char *path)
{
	glob_t uppers = find("%s/upper_*", path);

	if (has_address(basename(path)))
		tell(tally, "%s has an IP address", last_name(path).text);
	for (size_t i = 0; i < uppers.gl_pathc; i++)
		tell(tally, "%s is built on %s", link_target("%s", uppers.gl_pathv[i]).text,
		     last_name(path).text);
	globfree(&uppers);
}

static void tell_interfaces(struct tally *tally)
{
	glob_t directory = find(PCI_DEVICES "%s/net", tally->card->address.text);
	glob_t interfaces = find(PCI_DEVICES "%s/net/*", tally->card->address.text);
	struct stat file;

	for (size_t i = 0; i < interfaces.gl_pathc; i++)
		tell_interface(tally, interfaces.gl_pathv[i]);

	/* sysfs hides those of other namespaces, but counts them among its directory's links. */
	if (directory.gl_pathc && !stat(directory.gl_pathv[0], &file) &&
	    file.st_nlink > interfaces.gl_pathc + 2)
		tell(tally, "an interface of it is in another network namespace");
	globfree(&interfaces);
	globfree(&directory);
}

unsigned int show_users(FILE *out, const char *prefix, const struct card *card)
{
	struct tally tally = { out, prefix, card, 0 };

	tell_processes(&tally);
	tell_modules(&tally);
	tell_interfaces(&tally);
	return tally.count;
}

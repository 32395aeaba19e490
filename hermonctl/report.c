/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * hermonctl report. The file is lines of ASCII, each led by a word that says what
 * it is. The last has a checksum of all before it but white space, which mail and
 * editors may change.
 */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/pci_regs.h>
#include <regex.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/klog.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#include "hermonctl.h"

#define JOURNALS "/sys/kernel/debug/" HERMON

enum { FORMAT_VERSION = 1, LOG_LINES = 200 };
enum { SYSLOG_READ_ALL = 3, SYSLOG_BUFFER_BYTES = 10 };

/*
 * GUIDs, GIDs, MACs and serial numbers, as tools print them, and as udev builds
 * them into the names of interfaces and devices. A longer number is a register dump.
 */
#define IDENTIFIER                                                                     \
	"[0-9a-f]{12,}|[0-9a-f]{2}([:-][0-9a-f]{2}){5,}|[0-9a-f]{4}(:[0-9a-f]{4}){3,}|" \
	"fe80::[0-9a-f:]+|MT[0-9]{4}[A-Z][0-9A-Z]{5,}"
enum { LONGEST_IDENTIFIER_DIGITS = 40 };

/* Printed as a number, one loses its leading zeros, so on a line that names one less will do. */
#define NAMES_IDENTIFIER "\\b(mac|guid|gid|serial)"
#define SHORT_IDENTIFIER IDENTIFIER "|[0-9a-f]{6,}"

/* An oops does not name the card. Its list of modules and its machine are left out. */
#define TROUBLE "hermon_|\\[hermon\\]|hermon: |BUG: |WARNING: |RIP: |Oops"
#define PRIVATE "command line:|Hardware name:"

static regex_t compile(const char *pattern)
{
	regex_t regex;

	if (regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE))
		errx(STATUS_FAILED, "out of memory");
	return regex;
}

static bool mentions(const char *line, const char *pattern)
{
	regex_t regex = compile(pattern);
	bool found = !regexec(&regex, line, 0, NULL, 0);

	regfree(&regex);
	return found;
}

static void put_printable(FILE *out, const char *text, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		fputc(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?', out);
}

static void quote_line(FILE *out, const char *key, const char *line)
{
	regex_t identifier =
		compile(mentions(line, NAMES_IDENTIFIER) ? SHORT_IDENTIFIER : IDENTIFIER);
	regmatch_t match;

	fprintf(out, "%s ", key);
	for (; !regexec(&identifier, line, 1, &match, 0); line += match.rm_eo) {
		bool is_dump = strspn(line + match.rm_so, "0123456789abcdef") >
			       LONGEST_IDENTIFIER_DIGITS;

		put_printable(out, line, is_dump ? match.rm_eo : match.rm_so);
		fputs(is_dump ? "" : "[hidden]", out);
	}
	put_printable(out, line, strlen(line));
	fputc('\n', out);
	regfree(&identifier);
}

/* Frees @text. */
static void quote(FILE *out, const char *key, char *text)
{
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (*line)
			quote_line(out, key, line);
	free(text);
}

static unsigned int count_vectors(const struct card *card)
{
	uint8_t config[PCI_CFG_SPACE_SIZE] = {};
	char path[sizeof(PCI_DEVICES "/config") + sizeof(card->address)];
	unsigned int at;
	int fd;

	snprintf(path, sizeof(path), PCI_DEVICES "%s/config", card->address.text);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	at = read(fd, config, sizeof(config)) < 0 ? 0 : config[PCI_CAPABILITY_LIST] & ~3;
	close(fd);

	/* A dead card's list leads round in a circle. */
	for (size_t hops = 0; at && hops < sizeof(config); hops++) {
		const uint8_t *flags = &config[at + PCI_MSIX_FLAGS];

		if (config[at] == PCI_CAP_ID_MSIX)
			return ((flags[0] | flags[1] << 8) & PCI_MSIX_FLAGS_QSIZE) + 1;
		at = config[at + PCI_CAP_LIST_NEXT] & ~3;
	}
	return 0;
}

/* Named files only: VPD and configuration space hold serial numbers. */
static void describe_identity(FILE *out, const struct card *card)
{
	static const char *const pci_files[] = {
		"device", "subsystem_device", "revision", "class", "current_link_speed",
		"current_link_width",
	};
	static const char *const rdma_files[] = { "board_id", "fw_ver" };
	glob_t bar = find(PCI_DEVICES "%s/resource2", card->address.text);
	struct word driver = card_driver(card), device = card_device(card);
	struct stat file;

	quote_line(out, "driver", is(driver, "") ? "none" : driver.text);
	for (size_t i = 0; i < ARRAY_SIZE(pci_files); i++)
		quote_line(out, pci_files[i],
			   read_word(PCI_DEVICES "%s/%s", card->address.text, pci_files[i]).text);
	fprintf(out, "vectors %u\n", count_vectors(card));
	if (bar.gl_pathc && !stat(bar.gl_pathv[0], &file))
		fprintf(out, "uar_bar_bytes 0x%jx\n", (uintmax_t)file.st_size);
	globfree(&bar);

	for (size_t i = 0; i < ARRAY_SIZE(rdma_files) && !is(device, ""); i++) {
		const char *name = rdma_files[i];

		quote_line(out, name,
			   read_word("/sys/class/infiniband/%s/%s", device.text, name).text);
	}
}

static void describe_health(FILE *out, const struct card *card)
{
	char handle[sizeof("pci/") + sizeof(card->address)], *text;
	bool dumped;

	snprintf(handle, sizeof(handle), "pci/%s", card->address.text);
	run(&text, "devlink", "dev", "param", "show", handle);
	quote(out, "devlink", text);

	/* To ask for a dump that is not there would store one, in the next failure's place. */
	run(&text, "devlink", "health", "show", handle, "reporter", "fw_fatal");
	dumped = strstr(text, "last_dump");
	quote(out, "health", text);
	if (dumped) {
		run(&text, "devlink", "health", "dump", "show", handle, "reporter", "fw_fatal");
		quote(out, "health", text);
	}
}

static void describe_journal(FILE *out, const struct card *card)
{
	char *journal = read_all(JOURNALS "/%s", card->address.text);

	if (journal)
		fputs(journal, out);
	else if (errno == ENOENT && !is(card_driver(card), HERMON))
		warnx("%s: hermon has not tried this card, so the report lacks its capabilities: "
		      "switch it first", card->address.text);
	else
		warn("%s: the report lacks its capabilities and commands: cannot read " JOURNALS
		     " in debugfs", card->address.text);
	free(journal);
}

/* Without its domain, the address also finds the IOMMU's complaints. */
static void describe_log(FILE *out, const struct card *card)
{
	const char *address = strchr(card->address.text, ':') + 1, *lines[LOG_LINES];
	int bytes = klogctl(SYSLOG_BUFFER_BYTES, NULL, 0);
	char *log = bytes > 0 ? calloc(bytes + 1, 1) : NULL;
	regex_t trouble = compile(TROUBLE);
	size_t count = 0;

	if (!log || klogctl(SYSLOG_READ_ALL, log, bytes) < 0)
		warn("the report lacks the kernel log");
	for (char *rest = log, *line; (line = strsep(&rest, "\n"));)
		if ((strstr(line, address) || !regexec(&trouble, line, 0, NULL, 0)) &&
		    !mentions(line, PRIVATE))
			lines[count++ % LOG_LINES] = line;
	regfree(&trouble);

	for (size_t i = count > LOG_LINES ? count - LOG_LINES : 0; i < count; i++)
		quote_line(out, "log", lines[i % LOG_LINES]);
	free(log);
}

static void describe_card(FILE *out, const struct card *card)
{
	char *results;
	FILE *test = collect(&results);

	fprintf(out, "\ncard %s\n", card->address.text);
	await_udev();
	describe_identity(out, card);
	test_card(test, card);
	fclose(test);
	if (!card->is_virtual)
		describe_journal(out, card);

	/* From here on it is free text, which the model does not read. */
	quote(out, "selftest", results);
	if (is(card_driver(card), HERMON))
		describe_health(out, card);
	describe_log(out, card);
}

static void describe_host(FILE *out)
{
	glob_t parameters = find("/sys/module/" HERMON "/parameters/*");
	struct utsname host;

	uname(&host);
	fputs("hermonctl " HERMON_VERSION "\n", out);
	quote_line(out, "module", read_word("/sys/module/" HERMON "/version").text);
	fprintf(out, "srcversion %s\n", read_word("/sys/module/" HERMON "/srcversion").text);
	quote_line(out, "kernel", host.release);
	quote_line(out, "machine", host.machine);
	fprintf(out, "page_bytes %ld\ncpus %ld\n", sysconf(_SC_PAGESIZE),
		sysconf(_SC_NPROCESSORS_ONLN));
	for (size_t i = 0; i < parameters.gl_pathc; i++)
		fprintf(out, "parameter %s %s\n", last_name(parameters.gl_pathv[i]).text,
			read_word("%s", parameters.gl_pathv[i]).text);
	globfree(&parameters);
}

static char *compose(const struct request *request)
{
	unsigned long sum = 0;
	char *text;
	FILE *out = collect(&text);

	fprintf(out, "hermon-report %d\n", FORMAT_VERSION);
	describe_host(out);
	for (size_t i = 0; i < request->count; i++)
		describe_card(out, &request->cards[i]);

	fflush(out);
	for (const unsigned char *c = (const unsigned char *)text; *c; c++)
		if (!isspace(*c))
			sum = crc32(sum, c, 1);
	fprintf(out, "\ncrc32 %08lx\n", sum);
	fclose(out);
	return text;
}

enum status command_report(const struct request *request)
{
	const char *path = request->output ?: "hermon-report.txt";
	bool to_file = strcmp(path, "-") != 0;
	FILE *file;
	char *text;
	bool well;

	if (!request->count) {
		warnx("there is no card to report on");
		return STATUS_FAILED;
	}
	file = to_file ? fopen(path, "we") : stdout;
	if (!file) {
		warn("cannot write %s", path);
		return STATUS_FAILED;
	}

	text = compose(request);
	well = fputs(text, file) != EOF && !fflush(file);
	if (to_file)
		well &= !fclose(file);
	if (!well)
		warn("cannot write %s", path);
	else if (to_file)
		puts(path);
	free(text);
	return well ? STATUS_OK : STATUS_FAILED;
}

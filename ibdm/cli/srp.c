/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The lines that ib_srp's add_target file takes. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

#define SERVICE_PREFIX "SRP.T10:"
#define PARAMETERS "/sys/module/ib_srp/parameters/"

enum { DEFAULT_IO_CLASS = 0x0100, EXTENSION_DIGITS = 16 };

struct parameter {
	char text[32];
};

/* Empty if ib_srp is not loaded. */
static struct parameter read_parameter(const char *path)
{
	struct parameter value = { "" };
	FILE *file = fopen(path, "re");

	if (file) {
		if (!fgets(value.text, sizeof(value.text), file))
			value.text[0] = '\0';
		fclose(file);
	}
	return value;
}

/* A target that takes less than this in one message must be named as such. */
static unsigned long immediate_data_bytes(void)
{
	struct parameter use = read_parameter(PARAMETERS "use_imm_data");
	struct parameter most = read_parameter(PARAMETERS "max_imm_data");

	return use.text[0] == 'Y' ? strtoul(most.text, NULL, 10) : 0;
}

/* Only digits pass, since anything else could add options to the line. */
static bool find_extension(const char *text, char digits[EXTENSION_DIGITS + 1])
{
	size_t length = 0;

	text += strspn(text, " ");
	for (; length < EXTENSION_DIGITS && isxdigit((unsigned char)text[length]); length++)
		digits[length] = text[length];
	digits[length] = '\0';
	return length == EXTENSION_DIGITS ||
	       (length && (!text[length] || isspace((unsigned char)text[length])));
}

static size_t print_controller(FILE *out, FILE *warnings, const struct ibdm_path *path,
			       const struct ibdm_controller *controller,
			       unsigned long immediate_bytes)
{
	size_t lines = 0, prefix = strlen(SERVICE_PREFIX);
	char extension[EXTENSION_DIGITS + 1];

	FOR_EACH(service, controller->services) {
		if (strncmp(service->name, SERVICE_PREFIX, prefix) != 0)
			continue;
		if (!find_extension(service->name + prefix, extension)) {
			fprintf(warnings, "ibdm: controller 0x%016" PRIx64 ": service ",
				controller->guid);
			quote_for_terminal(warnings, service->name);
			fputs(" is left out: its identifier is not hexadecimal\n", warnings);
			continue;
		}
		fprintf(out, "id_ext=%s,ioc_guid=%016" PRIx64 ",dgid=", extension,
			controller->guid);
		for (size_t i = 0; i < sizeof(path->gid); i++)
			fprintf(out, "%02x", path->gid[i]);
		fprintf(out, ",pkey=%04x,service_id=%016" PRIx64, path->pkey, service->id);
		if (controller->io_class != DEFAULT_IO_CLASS)
			fprintf(out, ",io_class=%04x", controller->io_class);
		if (controller->send_size < immediate_bytes)
			fprintf(out, ",max_it_iu_size=%u", controller->send_size);
		putc('\n', out);
		lines++;
	}
	return lines;
}

size_t print_srp(FILE *out, FILE *warnings, struct ibdm *dm,
		 const struct selection *selection)
{
	unsigned long immediate_bytes = immediate_data_bytes();
	size_t lines = 0;

	FOR_EACH(unit, ibdm_units(dm))
		FOR_EACH(path, unit->paths)
			FOR_EACH(controller, unit->controllers)
				if (selects(selection, unit, path, controller))
					lines += print_controller(out, warnings, path,
								  controller, immediate_bytes);
	return lines;
}

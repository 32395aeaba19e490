// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "user.h"

long model_counter(const char *name)
{
	FILE *counters = popen("labctl counters b", "r");
	size_t length = strlen(name);
	long value = -1;
	char line[128];

	CHECK_MADE(counters);
	while (fgets(line, sizeof(line), counters))
		if (!strncmp(line, name, length) && line[length] == ' ')
			value = strtol(line + length, NULL, 10);
	CHECK_OK(pclose(counters));
	REQUIRE(value >= 0, "the model has no counter named %s", name);
	return value;
}

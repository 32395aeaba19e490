// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "case.h"

struct deferred {
	struct deferred *older;
	int (*destroy)(void *object);
	void *object;
};

const struct test_case *this_case;
static struct deferred *newest;
static char activity[128];
static char failure[512];

const struct test_case *find_case(const char *name)
{
	char full_name[128];

	for (const struct suite *suite = suites; suite->name; suite++) {
		for (const struct test_case *c = suite->cases; c->name; c++) {
			snprintf(full_name, sizeof(full_name), "%s.%s",
				 suite->name, c->name);
			if (!strcmp(name, full_name))
				return c;
		}
	}
	return NULL;
}

void case_begin(const struct test_case *test_case)
{
	this_case = test_case;
	activity[0] = '\0';
	failure[0] = '\0';
}

void note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(activity, sizeof(activity), format, args);
	va_end(args);
}

void case_failed(const char *file, int line, const char *format, ...)
{
	const char *slash = strrchr(file, '/');
	char reason[256];
	va_list args;

	/* Later failures are usually consequences of the first. */
	if (failure[0])
		return;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	snprintf(failure, sizeof(failure), "%s:%d: %s%s%s\n",
		 slash ? slash + 1 : file, line, activity,
		 activity[0] ? ": " : "", reason);
}

/* Empty while the case has not failed. */
const char *case_failure(void)
{
	return failure;
}

void defer(int (*destroy)(void *object), void *object)
{
	struct deferred *entry = caller_alloc(sizeof(*entry));

	if (!entry)
		destroy(object);
	REQUIRE(entry, "out of memory");
	*entry = (struct deferred){ newest, destroy, object };
	newest = entry;
}

static int run_deferred(struct deferred **link)
{
	struct deferred entry = **link;

	caller_free(*link);
	*link = entry.older;
	return entry.destroy(entry.object);
}

void release(void *object)
{
	struct deferred **link = &newest;

	while (*link && (*link)->object != object)
		link = &(*link)->older;
	REQUIRE(*link, "released an object that was not deferred");
	CHECK_OK(run_deferred(link));
}

void case_clean_up(void)
{
	note("cleaning up");
	while (newest) {
		int err = run_deferred(&newest);

		if (err)
			case_failed(__FILE__, __LINE__, "error %d", err);
	}
}

static int free_scratch(void *memory)
{
	caller_free(memory);
	return 0;
}

void *scratch(size_t size)
{
	void *memory = caller_alloc(size);

	REQUIRE(memory, "no memory for %zu bytes", size);
	defer(free_scratch, memory);
	return memory;
}

void settle(void)
{
	caller_sleep_us(QUIET_MS * 1000);
}

void run_shell(const char *format, ...)
{
	char command[256];
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	CHECK(length < (int)sizeof(command));
	REQUIRE(!caller_shell(command), "this fails: %s", command);
}

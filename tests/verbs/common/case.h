/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Test cases: how they are listed, how they fail, and what they leave behind.
 *
 * Everything in this directory is built twice, into verbs-test and into
 * kverbs.ko. Each supplies a caller.h, and the caller_*() functions.
 */
#ifndef CASE_H
#define CASE_H

#include "caller.h"

/* Generous, because only a failing case waits this long. */
#define DEADLINE_MS	20000
/* How long we watch for something that must not happen. */
#define QUIET_MS	100

struct test_case {
	const char *name;
	void (*run)(void);
	enum ibv_qp_type type;
	enum ibv_wr_opcode opcode;
};

/* One file's cases, ended by an empty one. */
struct suite {
	const char *name;
	const struct test_case *cases;
};

/* tests/system/cases.py finds the cases by these three macros. */
#define CASE(function) { #function, function, IBV_QPT_RC, IBV_WR_SEND }
#define UD_CASE(function) { #function, function, IBV_QPT_UD, IBV_WR_SEND }
#define CASE_OF(name, function, type, opcode) \
	{ #name, function, IBV_QPT_##type, IBV_WR_##opcode }
#define SUITE(name) { #name, name##_cases }

extern const struct test_case cq_cases[], error_cases[], isolation_cases[],
	migration_cases[], limit_cases[], multicast_cases[], qp_cases[],
	srq_cases[], shortage_cases[], stress_cases[], transfer_cases[];

#define COMMON_SUITES_AND(...) { \
	SUITE(cq), SUITE(error), SUITE(isolation), SUITE(migration), \
	SUITE(multicast), SUITE(limit), SUITE(qp), SUITE(shortage), SUITE(srq), \
	SUITE(stress), SUITE(transfer), __VA_ARGS__, {} }

/* Ended by an empty one. */
extern const struct suite suites[];
extern const struct test_case *this_case;

/* A failed check ends the case, from however deep in a helper. */
#define REQUIRE(condition, ...) do {					\
	if (!(condition)) {						\
		case_failed(__FILE__, __LINE__, __VA_ARGS__);		\
		caller_stop();						\
	}								\
} while (0)

#define CHECK_EQ(actual, wanted) do {					\
	long long actual_ = (actual), wanted_ = (wanted);		\
									\
	REQUIRE(actual_ == wanted_, "%s is %lld (%#llx), not %lld",	\
		#actual, actual_, actual_, wanted_);			\
} while (0)

#define CHECK(condition)	REQUIRE(condition, "%s is false", #condition)
#define CHECK_OK(call)		CHECK_EQ(call, 0)

/* For calls that return an object, or NULL with errno set. */
#define CHECK_MADE(object) \
	REQUIRE(object, "no %s: errno %d", #object, errno)
#define CHECK_REFUSED(call, error) do {					\
	REQUIRE(!(call), "%s succeeded", #call);			\
	CHECK_EQ(errno, error);						\
} while (0)

#define AWAIT(condition, ...) do {					\
	u64 deadline_ = caller_now_ms() + DEADLINE_MS;			\
									\
	while (!(condition)) {						\
		REQUIRE(caller_now_ms() < deadline_, __VA_ARGS__);	\
		caller_sleep_us(100);					\
	}								\
} while (0)

/* Says what the case is doing, should it fail from here on. */
__printf(1, 2) void note(const char *format, ...);

/* Zeroed memory that lasts until the case ends. */
void *scratch(size_t size);

/*
 * Has @object destroyed when the case ends, the newest first, or earlier by
 * release(). A destructor that returns an error fails the case.
 */
void defer(int (*destroy)(void *object), void *object);
void release(void *object);

/* Defines destroy_KIND(), through which defer() can call @function. */
#define DESTRUCTOR(kind, function) \
	static int destroy_##kind(void *object) { return function(object); }

/* Waits long enough for whatever the cards were going to do. */
void settle(void);

/* The command must succeed. The kernel looks for it in /usr/local/bin and /usr/bin. */
__printf(1, 2) void run_shell(const char *format, ...);
/* Into the model of card B, so this needs the lab. */
#define inject_fault(...) run_shell("labctl fault b " __VA_ARGS__)

/* For whoever runs a case. */
const struct test_case *find_case(const char *name);
void case_begin(const struct test_case *test_case);
__printf(3, 4)
void case_failed(const char *file, int line, const char *format, ...);
const char *case_failure(void);
void case_clean_up(void);

/* Zeroed, or NULL. */
void *caller_alloc(size_t size);
void caller_free(void *memory);
u64 caller_now_ms(void);
void caller_sleep_us(unsigned int us);
/* Gives the status, as wait() does. */
int caller_shell(char *command);

#endif

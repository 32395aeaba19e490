// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Creates and then destroys many objects of one kind on card A. It stops for a
 * line of input before, between and after, while the host measures memory, and
 * ends by printing the instructions that the whole guest spent on the work.
 *
 * The churn cases destroy each object before they make the next, and stop only
 * before and after.
 */
#include <sys/mman.h>

#include "user.h"

#define BUSY_FILE	"/sys/module/bench/parameters/busy"
#define QUEUE_DEPTH	16
#define REGION_BYTES	4096

static unsigned long count;
/* What the objects share, made before the count starts. */
static struct end *model;
static u8 *memory;
static size_t region_bytes;

static u64 busy_instructions(void)
{
	FILE *file = fopen(BUSY_FILE, "r");
	char text[32];

	REQUIRE(file && fgets(text, sizeof(text), file), "%s: %s", BUSY_FILE,
		strerror(errno));
	fclose(file);
	return strtoull(text, NULL, 10);
}

static void pause_at(const char *stage)
{
	puts(stage);
	fflush(stdout);
	REQUIRE(getchar() == '\n', "no line of input after \"%s\"", stage);
}

static void *make_qp(unsigned long index)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = model->send_cq,
		.recv_cq = model->recv_cq,
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, 1, 1 },
	};
	struct end end = *model;

	end.qp = ibv_create_qp(card_a.pd, &init);
	own_qp(end.qp);
	end.attr.dest_qp_num = end.qp->qp_num;
	bring_up(&end, IBV_QPS_RTS);
	return end.qp;
}

static void *make_srq(unsigned long index)
{
	return create_srq(&card_a, QUEUE_DEPTH, 1);
}

static void *make_region(unsigned long index)
{
	struct buffer page = {
		.bytes = memory + index * REGION_BYTES,
		.size = REGION_BYTES,
	};

	return register_whole(card_a.pd, &page, FULL_ACCESS);
}

static void measure(void *(*make)(unsigned long index))
{
	void **objects = scratch(count * sizeof(*objects));
	u64 instructions = 0;

	model = IDLE_PAIR(.loopback = true);
	pause_at("ready");
	instructions -= busy_instructions();
	for (unsigned long i = 0; i < count; i++)
		objects[i] = make(i);
	instructions += busy_instructions();

	pause_at("created");
	instructions -= busy_instructions();
	for (unsigned long i = count; i--;)
		release(objects[i]);
	instructions += busy_instructions();

	pause_at("destroyed");
	printf("%llu\n", instructions);
}

static void qp(void)
{
	measure(make_qp);
}

static void srq(void)
{
	measure(make_srq);
}

static void mr(void)
{
	memory = map_memory(count * REGION_BYTES, MAP_POPULATE);
	measure(make_region);
}

static const struct test_case scale_cases[] = {
	CASE(qp),
	CASE(srq),
	CASE(mr),
	{}
};

static void churn(void *(*make)(unsigned long index))
{
	u64 instructions;

	model = IDLE_PAIR(.loopback = true);
	pause_at("ready");
	instructions = busy_instructions();
	for (unsigned long i = 0; i < count; i++)
		release(make(i));
	instructions = busy_instructions() - instructions;
	pause_at("destroyed");
	printf("%llu\n", instructions);
}

static void churn_qps(void)
{
	churn(make_qp);
}

static void *make_whole_region(unsigned long index)
{
	return register_whole(card_a.pd, &(struct buffer){ .bytes = memory, .size = region_bytes },
			      FULL_ACCESS);
}

/* Small pages, since whether a process gets huge ones varies from run to run */
static void churn_regions(void)
{
	region_bytes = strtoul(this_case->name + strlen("kib"), NULL, 10) * 1024;
	memory = map_memory(region_bytes, 0);
	CHECK_OK(madvise(memory, region_bytes, MADV_NOHUGEPAGE));
	CHECK_OK(madvise(memory, region_bytes, MADV_POPULATE_WRITE));
	churn(make_whole_region);
}

static const struct test_case churn_cases[] = {
	CASE_OF(qp, churn_qps, RC, SEND),
	CASE_OF(kib4, churn_regions, RC, SEND),
	CASE_OF(kib2048, churn_regions, RC, SEND),
	CASE_OF(kib1048576, churn_regions, RC, SEND),
	{}
};

const struct suite suites[] = { SUITE(churn), SUITE(scale), {} };

int main(int argc, char **argv)
{
	const struct test_case *kind = argc == 5 ? find_case(argv[3]) : NULL;
	const char *failure;

	if (kind)
		count = strtoul(argv[4], NULL, 0);
	if (!count) {
		fputs("usage: bench-scale DEVICE_A DEVICE_B SUITE.CASE COUNT\n", stderr);
		return 2;
	}
	failure = run_case(kind, argv[1], argv[2]);
	fputs(failure, stderr);
	return failure[0] ? EXIT_FAILURE : EXIT_SUCCESS;
}

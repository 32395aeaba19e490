// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The trap flag stops the process after each instruction. The card's pages are
 * closed meanwhile, so that each access to a register stops it too.
 */
#include <signal.h>
#include <sys/mman.h>

#include "meter.h"
#include "../kernel/serialising.h"

#define PAGE		4096
#define MOST_PAGES	8

const struct suite suites[] = { SUITE(meter), SUITE(poll), SUITE(post), {} };

struct subject subject;

struct tally {
	long instructions;
	long serialising; /* fences and locked instructions */
	long accesses;
};

static volatile struct tally running;
static struct tally samples[SAMPLES];
static int sample_count;

static struct page {
	void *start;
	int protection;
} pages[MOST_PAGES];
static int page_count;
static volatile bool pages_are_open;
static const u64 *volatile last_access;

static void open_pages(bool open)
{
	for (int i = 0; i < page_count; i++)
		if (mprotect(pages[i].start, PAGE, open ? pages[i].protection : PROT_NONE))
			abort();
	pages_are_open = open;
}

/* A BlueFlame burst, of one word after another, is one access. */
static void count_access(int number, siginfo_t *info, void *context)
{
	if (pages_are_open)
		abort();

	running.accesses += !last_access || info->si_addr != last_access + 1;
	last_access = info->si_addr;
	open_pages(true);
}

static void count_step(int number, siginfo_t *info, void *context)
{
	if (pages_are_open)
		open_pages(false);
	running.instructions++;
	running.serialising +=
		is_serialising((u8 *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP]);
}

static __attribute__((noipa)) int step_through(int (*operation)(void), struct tally *tally)
{
	int result;

	running = (struct tally){};
	last_access = NULL;
	__asm__ volatile("pushf; orl %0, (%%rsp); popf" : : "i"(X86_TRAP_FLAG) : "memory", "cc");
	result = operation();
	__asm__ volatile("pushf; andl %0, (%%rsp); popf" : : "i"(~X86_TRAP_FLAG) : "memory", "cc");
	*tally = running;
	open_pages(true);
	return result;
}

static __attribute__((naked)) int nothing(void)
{
	__asm__("ret");
}

/* A count takes in the operation's return, but not the call to it. */
int measure(int (*operation)(void))
{
	struct tally overhead;
	int result;

	CHECK(sample_count < SAMPLES);
	step_through(nothing, &overhead);
	result = step_through(operation, &samples[sample_count]);
	samples[sample_count++].instructions -= overhead.instructions - 1;
	return result;
}

static void find_pages(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512], rights[5];
	void *start;

	CHECK_MADE(maps);
	while (fgets(line, sizeof(line), maps)) {
		if (!strstr(line, "/dev/infiniband/"))
			continue;
		CHECK(page_count < MOST_PAGES && sscanf(line, "%p-%*s %4s", &start, rights) == 2);
		pages[page_count++] =
			(struct page){ start, rights[1] == 'w' ? PROT_WRITE : PROT_READ };
	}
	CHECK_OK(fclose(maps));
	CHECK(page_count);
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO };

	CHECK_OK(sigaction(number, &action, NULL));
}

void meter_start(void)
{
	find_pages();
	open_pages(true);
	handle(SIGTRAP, count_step);
	handle(SIGSEGV, count_access);
}

void meter_stop(void)
{
	CHECK_EQ(sample_count, SAMPLES);
	for (const struct tally *sample = samples; sample < samples + SAMPLES; sample++)
		printf("%ld %ld %ld\n", sample->instructions, sample->serialising,
		       sample->accesses);
}

static __attribute__((naked)) int known_sequence(void)
{
	__asm__("lfence; mfence; sfence; lock orq $0, -8(%rsp); xchg %eax, -8(%rsp);"
		"xchg %ecx, %edx; pause; stmxcsr -8(%rsp); xor %eax, %eax; ret");
}

/* For a test of the meter itself: 10 instructions, 5 of which serialise */
static void known(void)
{
	meter_start();
	for (int i = 0; i < SAMPLES; i++)
		CHECK_OK(measure(known_sequence));
	meter_stop();
}

const struct test_case meter_cases[] = {
	CASE(known),
	{}
};

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An MPI job that checks every word it moves. MPI's own errors end the job. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>

/* 1 MiB: far past where eager sends give way to RDMA. */
#define MAX_WORDS (1 << 18)

static uint32_t sent[MAX_WORDS], received[MAX_WORDS];
static int rank, ranks;
static long checked;

static uint32_t word(int from, int words, int index)
{
	return (uint32_t)(index + 1) * 2654435761u ^ (uint32_t)from << 24 ^ (uint32_t)words;
}

static void fill(int words)
{
	for (int i = 0; i < words; i++) {
		sent[i] = word(rank, words, i);
		received[i] = 0;
	}
}

static void expect(const char *step, int index, uint32_t wanted)
{
	if (received[index] != wanted) {
		fprintf(stderr, "%s: word %d at rank %d is %#x, not %#x\n", step, index, rank,
			received[index], wanted);
		MPI_Abort(MPI_COMM_WORLD, 1);
	}
	checked++;
}

static void ring(int words)
{
	int before = (rank + ranks - 1) % ranks;

	fill(words);
	MPI_Sendrecv(sent, words, MPI_UINT32_T, (rank + 1) % ranks, 0, received, words,
		     MPI_UINT32_T, before, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	for (int i = 0; i < words; i++)
		expect("ring", i, word(before, words, i));
}

static void all_to_all(int share)
{
	int words = share * ranks;

	fill(words);
	MPI_Alltoall(sent, share, MPI_UINT32_T, received, share, MPI_UINT32_T, MPI_COMM_WORLD);
	for (int i = 0; i < words; i++)
		expect("all-to-all", i, word(i / share, words, rank * share + i % share));
}

static void reduce(int words)
{
	fill(words);
	MPI_Allreduce(sent, received, words, MPI_UINT32_T, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < words; i++) {
		uint32_t sum = 0;

		for (int from = 0; from < ranks; from++)
			sum += word(from, words, i);
		expect("reduction", i, sum);
	}
}

int main(int argc, char **argv)
{
	char host[MPI_MAX_PROCESSOR_NAME];
	int length;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (int words = 1; words <= MAX_WORDS; words *= 8) {
		ring(words);
		all_to_all(words / ranks);
		reduce(words);
	}
	MPI_Get_processor_name(host, &length);
	printf("%s checked %ld words\n", host, checked);
	MPI_Finalize();
	return 0;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* verbs-test: runs one case from user space, on two cabled cards. */
#include "common/rig.h"

int main(int argc, char **argv)
{
	const struct test_case *test_case;
	const char *failure;

	if (argc != 4) {
		fputs("usage: verbs-test DEVICE_A DEVICE_B SUITE.CASE\n",
		      stderr);
		return 2;
	}
	test_case = find_case(argv[3]);
	if (!test_case) {
		fprintf(stderr, "no case named %s\n", argv[3]);
		return 2;
	}

	failure = run_case(test_case, argv[1], argv[2]);
	fputs(failure, stderr);
	return failure[0] ? EXIT_FAILURE : EXIT_SUCCESS;
}

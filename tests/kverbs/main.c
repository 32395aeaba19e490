// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * kverbs: runs one case as a kernel consumer of verbs, on two cabled cards.
 *
 *	echo DEVICE_A DEVICE_B SUITE.CASE > /sys/kernel/debug/kverbs
 *
 * If the case fails then so does the write, and the kernel log says why.
 */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/debugfs.h>
#include <linux/module.h>

#include "common/rig.h"

static struct dentry *control_file;
/* The rig's state is global. */
static DEFINE_MUTEX(one_case_at_a_time);

static int run_line(const char *line)
{
	char name_a[64], name_b[64], name[128];
	const struct test_case *test_case;
	const char *failure;

	if (sscanf(line, "%63s %63s %127s", name_a, name_b, name) != 3)
		return -EINVAL;
	test_case = find_case(name);
	if (!test_case)
		return -ENOENT;

	guard(mutex)(&one_case_at_a_time);
	failure = run_case(test_case, name_a, name_b);
	if (!failure[0])
		return 0;
	pr_err("%s: %s", name, failure);
	return -EIO;
}

static ssize_t control_write(struct file *file, const char __user *text,
			     size_t length, loff_t *position)
{
	char *line;
	int err;

	if (length > PAGE_SIZE)
		return -EINVAL;
	line = memdup_user_nul(text, length);
	if (IS_ERR(line))
		return PTR_ERR(line);
	err = run_line(line);
	kfree(line);
	return err ?: length;
}

static const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.write = control_write,
};

static int __init kverbs_init(void)
{
	control_file = debugfs_create_file(KBUILD_MODNAME, 0200, NULL, NULL,
					   &control_fops);
	return PTR_ERR_OR_ZERO(control_file);
}

static void __exit kverbs_exit(void)
{
	debugfs_remove(control_file);
}

module_init(kverbs_init);
module_exit(kverbs_exit);

MODULE_DESCRIPTION("Tests of an RDMA driver's kernel verbs");
MODULE_LICENSE("Dual BSD/GPL");

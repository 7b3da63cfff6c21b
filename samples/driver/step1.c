// SPDX-License-Identifier: MIT
/* An empty module. */

#include <linux/module.h>

static int __init step1_init(void)
{
	pr_info("step1: hello\n");
	return 0;
}
module_init(step1_init);

static void __exit step1_exit(void)
{
}
module_exit(step1_exit);

MODULE_DESCRIPTION("A first driver for vnpu");
MODULE_LICENSE("Dual MIT/GPL");

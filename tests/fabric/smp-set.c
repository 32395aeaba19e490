// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: smp-set DEVICE LID ATTRIBUTE MODIFIER OFFSET BYTE...
 *
 * Changes bytes of an attribute from port 1, as a subnet manager would, for
 * the tables that infiniband-diags can only read.
 */
#include <err.h>
#include <infiniband/mad.h>
#include <stdlib.h>

enum { DEVICE = 1, LID, ATTRIBUTE, MODIFIER, OFFSET, FIRST_BYTE };

static unsigned int number(const char *text)
{
	return strtoul(text, NULL, 0);
}

int main(int argc, char **argv)
{
	int classes[] = { IB_SMI_CLASS };
	uint8_t data[IB_SMP_DATA_SIZE] = {};
	struct ibmad_port *port;
	ib_portid_t target = {};
	unsigned int offset;

	if (argc <= FIRST_BYTE)
		errx(2, "usage: smp-set DEVICE LID ATTRIBUTE MODIFIER OFFSET BYTE...");
	target.lid = (int)number(argv[LID]);
	offset = number(argv[OFFSET]);
	port = mad_rpc_open_port(argv[DEVICE], 1, classes, 1);
	if (!port)
		errx(1, "cannot open %s", argv[DEVICE]);
	if (!smp_query_via(data, &target, number(argv[ATTRIBUTE]), number(argv[MODIFIER]), 0, port))
		errx(1, "the Get failed");
	/* In a Set these two ask for a transition, and 0 for none. */
	if (number(argv[ATTRIBUTE]) == IB_ATTR_PORT_INFO) {
		mad_set_field(data, 0, IB_PORT_STATE_F, 0);
		mad_set_field(data, 0, IB_PORT_PHYS_STATE_F, 0);
	}
	for (int i = FIRST_BYTE; i < argc && offset < sizeof(data); i++)
		data[offset++] = number(argv[i]);
	if (!smp_set_via(data, &target, number(argv[ATTRIBUTE]), number(argv[MODIFIER]), 0, port))
		errx(1, "the Set failed");
	mad_rpc_close_port(port);
	return 0;
}

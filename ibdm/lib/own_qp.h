/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A datagram QP of our own, for what the kernel's QP1 cannot do.  Linux sends
 * from QP1 with the well-known Q_Key whatever it is asked, and gives the
 * reports that arrive there to one process alone.
 */
#ifndef IBDM_OWN_QP_H
#define IBDM_OWN_QP_H

#include <infiniband/verbs.h>

#include "transport.h"

struct own_qp;

/* NULL, with errno set, on failure. */
struct own_qp *own_qp_new(struct ibv_context *verbs, unsigned int port,
			  unsigned int pkey_index, uint32_t qkey);
void own_qp_free(struct own_qp *own);
uint32_t own_qp_number(const struct own_qp *own);
bool own_qp_send(struct own_qp *own, const struct address *to,
		 const uint8_t mad[MAD_BYTES]);

/* When this is readable, rearm, and then receive until there is no more. */
int own_qp_fd(const struct own_qp *own);
bool own_qp_rearm(struct own_qp *own);
bool own_qp_receive(struct own_qp *own, struct arrival *arrival);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Card A without its provider: commands on the uverbs file, and doorbells. */
#ifndef RAW_H
#define RAW_H

#include <rdma/mlx4-abi.h>

#include "user.h"

#define PAGE		4096UL
#define RING_BYTES	(16 * PAGE)
#define WQE_UNIT	16
#define CHUNK_BYTES	64
/* Sequence number 1, and any completion */
#define CQ_FIRST_ARMING	(1U << 28 | 2U << 24)

enum { UAR_PAGE = 0, BLUEFLAME_PAGE = 1, CLOCK_PAGE = 3 };
enum queue { CQ, SRQ, QP, QUEUE_KINDS };

/* A command that creates a queue, good until a case spoils it. */
struct request {
	u32 create;
	u32 destroy;
	union {
		u32 words[32];
		struct ib_uverbs_create_qp qp;
	} core;
	size_t core_bytes;
	size_t core_reply_bytes;
	/* A CQ and an SRQ send only the two addresses at its start. */
	struct mlx4_ib_create_qp driver;
	size_t driver_bytes;
	size_t driver_reply_bytes;
};

/* Of the last command. A new queue's handle comes first. */
extern u32 reply[64];

/* Returns an errno. A command that has a reply begins with room for its address. */
int send_command(u32 command, const void *body, size_t body_bytes,
		 size_t reply_bytes);
/* Shows that the request works, so that a refusal is the case's doing. */
struct request good_request(enum queue kind);
int send_request(struct request request);
void destroy_queue(const struct request *request, u32 handle);
/* Returns an errno, and destroys whatever was made. */
int try_create(struct request request);

/* UAR_PAGE or BLUEFLAME_PAGE, until the case ends */
void *map_doorbells(u32 page);
void ring_send(void *uar, u32 qpn);
void ring_cq(void *uar, u32 request, u32 consumed);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Posting work, and checking its completions and the bytes that it moved. */
#ifndef WORK_H
#define WORK_H

#include "rig.h"

#define MAX_SGES 64

/* A send work request, in terms of the buffers at the two ends. */
struct work {
	enum ibv_wr_opcode opcode;
	u64 id;
	unsigned int flags;	/* signalled as well, unless: */
	bool unsignalled;
	struct layout local;
	struct layout remote;	/* the RDMA target, or the receive to post */
	u32 imm;		/* or the key to invalidate */
	u64 compare_add;
	u64 swap;
};

#define WORK(op, ...) ((struct work){ .opcode = IBV_WR_##op, __VA_ARGS__ })
/* With the running case's opcode. */
#define CASE_WORK(...) \
	((struct work){ .opcode = this_case->opcode, __VA_ARGS__ })

/* Posts one chain. Returns an errno, and in @posted how many were taken. */
int try_post_chain(struct end *end, const struct work *works, int count,
		   int *posted);
int try_post_send(struct end *end, struct work work);
void post_send(struct end *end, struct work work);
/* To the end's SRQ, if it has one. */
int try_post_recv(struct end *end, u64 id, struct layout layout);
void post_recv(struct end *end, u64 id, struct layout layout);

struct ibv_wc next_completion(struct ibv_cq *cq);
struct ibv_wc expect_completion(struct ibv_cq *cq, u64 id,
				enum ibv_wc_status status);
void expect_completions(struct ibv_cq *cq, u64 first_id, u32 count,
			enum ibv_wc_status status);
void expect_no_completion(struct ibv_cq *cq);
/* Posts @work, and expects it to complete with @status. */
struct ibv_wc execute(struct end *end, struct work work,
		      enum ibv_wc_status status);

/*
 * Moves new data with a send, write or read, then checks the completions and
 * every byte at both ends. The remote length defaults to just enough. Returns
 * the receive's completion, if there is one.
 */
struct ibv_wc transfer(struct end *from, struct work work);
/* Expects the far end to refuse @work, and to leave all memory alone. */
void expect_denied(struct end *from, struct work work);
/* By the running case's opcode: locally, or with a send from the peer. */
void invalidate(struct end *owner, u32 key);
/* Shows that the connection works, with one small send. */
struct ibv_wc ping(struct end *from);

/*
 * Numbered messages, for cases about queues. Message n is a small send with
 * id n, from a place of its own to a receive with id n.
 */
struct work message(struct end *from, u32 number);
int try_post_message_recv(struct end *to, u32 number);
void post_message_recvs(struct end *to, u32 first, u32 count);
/* Posts receives from @first on until the queue is full; returns how many. */
u32 fill_receive_queue(struct end *to, u32 first);
/* Returns once the sends have completed. */
void send_messages(struct end *from, u32 first, u32 count);
/* Records that a message has arrived, without looking at its completion. */
void expect_message_bytes(struct end *to, u32 number);
void expect_messages(struct end *to, u32 first, u32 count);

/* From qp.c and migration.c, for a transport that has a file of its own. */
void try_every_transition(struct end *end);
void migrate_on_request(struct end *near);

/* From isolation.c: another process tries the keys of @owner's buffer, in vain. */
void expose_keys(struct end *owner);

/* Fills in what depends on the opcode and the transport. */
void caller_address_work(union any_send_wr *any, const struct end *end,
			 const struct work *work);

#endif

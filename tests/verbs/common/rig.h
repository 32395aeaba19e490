/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The two cards, and connected queue pairs on them. Whatever a create_*()
 * function makes is destroyed when the case ends, or earlier by release().
 */
#ifndef RIG_H
#define RIG_H

#include "buffer.h"

#define PORTS		2
#define QKEY		0x1badcafe
#define GRH_BYTES	40
/* No port has this LID. */
#define DEAD_LID	0x3fed
#define REMOTE_ACCESS	(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | \
			 IBV_ACCESS_REMOTE_ATOMIC)

struct card {
	const char *name;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_device_attr limits;
	u32 max_sge;
	u32 dma_rkey;	/* in the kernel: opens all DMA memory to the peer */
};

extern struct card card_a, card_b;

/* What to build. A zero takes the default. */
struct spec {
	enum ibv_qp_type type;	/* the running case's */
	u32 depth;		/* 16, for both work queues */
	u32 sges;		/* 1 */
	u32 inline_bytes;
	u32 bytes;		/* 16 KiB of buffer */
	u8 port;		/* 1 */
	bool signal_all;
	bool loopback;		/* both ends on card A */
	/* In a pair, this goes to the near end, */
	struct ibv_cq *send_cq;
	/* and these go to the far end. */
	struct ibv_cq *recv_cq;
	struct ibv_srq *srq;
	struct buffer *buffer;
};

/* One end of a connection. */
struct end {
	struct card *card;
	struct end *peer;
	struct buffer *buffer;
	struct ibv_qp *qp;
	struct ibv_cq *send_cq;
	struct ibv_cq *recv_cq;
	struct ibv_srq *srq;
	struct ibv_qp_cap cap;		/* as granted */
	struct ibv_qp_attr attr;	/* what modify() will set */
	struct ibv_ah *ah;		/* UD: where sends go */
	u32 remote_srqn;		/* XRC: where sends go */
};

/* Each gives the near end, on card A; its peer is on card B. */
#define PAIR(...)	connect_pair(IDLE_PAIR(__VA_ARGS__))
#define IDLE_PAIR(...)	create_pair((struct spec){ __VA_ARGS__ })

/* Runs a case and cleans up. Returns why it failed, or an empty string. */
const char *run_case(const struct test_case *test_case, const char *name_a,
		     const char *name_b);

/* The port must be active. */
struct ibv_port_attr query_port(struct card *card, u8 port);
u16 port_lid(struct card *card, u8 port);
union ibv_gid port_gid(struct card *card, u8 port);

struct ibv_cq *create_cq(struct card *card, int entries);
struct ibv_cq *create_cq_on(struct card *card, int entries, int vector);
struct ibv_srq *create_srq(struct card *card, u32 max_wr, u32 max_sge);
struct ibv_srq_attr query_srq(struct ibv_srq *srq);
struct ibv_ah *create_ah(struct card *card, struct ibv_ah_attr *path);
void add_grh(struct ibv_ah_attr *path, union ibv_gid gid);
/* Defers destroying what a case made by itself. */
void own_qp(struct ibv_qp *qp);
void own_srq(struct ibv_srq *srq);

struct end *create_end(struct card *card, struct spec spec);
/* Fills in the attr of both ends, which a case may then alter. */
void introduce(struct end *near, struct end *far, u8 port);
/* Introduced, and still in the reset state. */
struct end *create_pair(struct spec spec);
struct end *connect_pair(struct end *near);
/* Through the reset state, as after an error. */
void reconnect(struct end *near);

/* The attributes that the step up to @state requires. */
int required_mask(const struct end *end, enum ibv_qp_state state);
int try_modify(struct end *end, enum ibv_qp_state state, int mask);
void modify(struct end *end, enum ibv_qp_state state, int mask);
/* Takes one step up, with the required attributes. */
void advance(struct end *end, enum ibv_qp_state state);
/* Takes every step from reset to @state, which is at most RTS. */
void bring_up(struct end *end, enum ibv_qp_state state);
/* Valid until the next call. */
const struct ibv_qp_attr *query_qp(struct end *end);
void await_state(struct end *end, enum ibv_qp_state state);
/* Moves to SQD, and waits until the card has got there. */
void drain_send_queue(struct end *end);

/* An asynchronous event, or a CQ's notification. */
struct event {
	int type;
	const void *object;
};

#define EVENT_COMPLETION (-1)

/* @count is the total of such events since the case began. */
void await_events(int type, const void *object, int count);
/* As await_events(), and then no more may come. */
void expect_only_events(int type, const void *object, int count);

/* Calls @function, and returns when that does or calls caller_stop(). */
void caller_run(void (*function)(void));
/* Fills in the card and defers closing it. */
void caller_open_card(struct card *card);
/* These return NULL with errno set, and have the object's events reported. */
struct ibv_cq *caller_create_cq(struct card *card, int entries, int vector);
struct ibv_srq *caller_create_srq(struct card *card,
				  struct ibv_srq_init_attr *init);
struct ibv_qp *caller_create_qp(struct card *card,
				struct ibv_qp_init_attr *init, bool signal_all);
int caller_moderate_cq(struct ibv_cq *cq, u16 count, u16 period_us);
struct ibv_ah_attr caller_path(u8 port, u16 dlid);
/* @gid is a port's first, which contains its MAC. */
void caller_use_roce(struct ibv_ah_attr *path, union ibv_gid gid);
bool caller_take_event(struct event *event);

#endif

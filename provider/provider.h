/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The native provider: a context, its domains, and the verbs that have no queue. */
#ifndef HERMON_PROVIDER_H
#define HERMON_PROVIDER_H

#include <ccan/array_size.h>
#include <ccan/minmax.h>
#include <errno.h>
#include <infiniband/driver.h>
#include <kernel-abi/mlx4-abi.h>
#include <rdma/mlx4-abi.h>
#include <stdlib.h>
#include <string.h>
#include <util/util.h>

#include "hw/cqe.h"
#include "hw/regs.h"
#include "hw/wqe.h"
#include "lock.h"

#define HERMON_PORTS		2
#define HERMON_FLAMES		8
#define HERMON_CACHE_LINE	64

/* The driver gives this bit to XRC targets, and to no other QP. */
#define HERMON_QPN_XRC_TARGET	BIT(23)
#define HERMON_VLAN_PRIORITY	GENMASK(15, 13)

/* A BlueFlame register, whose two halves take WQEs in turn */
struct hermon_flame {
	struct hermon_lock lock;
	bool exclusive; /* to a thread domain, and so used without the lock */
	uintptr_t half;
	uintptr_t half_bytes;
} __attribute__((aligned(HERMON_CACHE_LINE)));

/* Where polling finds a QP or an XRC SRQ, without a lock */
struct hermon_place {
	void *queue;
	bool leaving;
};

struct hermon_context {
	struct verbs_context verbs;
	size_t page_bytes;
	u32 cqe_bytes;
	u32 srq_headroom;
	struct ibv_device_attr limits;
	_Atomic u8 link_layers[HERMON_PORTS]; /* unspecified until first needed */

	void *doorbells;
	void *flame_page;
	void *clock_page;
	u32 clock_offset;

	/* By the low bits of their numbers */
	struct hermon_place *qps;
	struct hermon_place *xrc_srqs;
	u32 number_mask;

	pthread_mutex_t mutex; /* changes to those places, and what follows */
	pthread_cond_t place_settled;
	union hermon_record *free_records;
	union hermon_record *record_pages;
	struct hermon_flame *flames;
	u32 flame_count;
	u32 next_flame;
};

struct hermon_td {
	struct ibv_td ibv;
	struct hermon_flame *flame;
	atomic_uint users;
};

/* A protection domain, or a parent domain that stands for one */
struct hermon_pd {
	struct ibv_pd ibv;
	u32 number;
	struct ibv_parent_domain_init_attr parent; /* zeros in a protection domain */
	atomic_uint users; /* those that the kernel cannot count: parents, or a parent's queues */
};

struct hermon_ah {
	struct ibv_ah ibv;
	struct hermon_datagram_seg seg; /* but for the QP's number and the Q_Key */
};

static inline struct hermon_context *to_context(struct ibv_context *context)
{
	return container_of(context, struct hermon_context, verbs.context);
}

static inline struct hermon_pd *to_pd(struct ibv_pd *pd)
{
	return container_of(pd, struct hermon_pd, ibv);
}

static inline struct hermon_td *to_td(struct ibv_td *td)
{
	return container_of(td, struct hermon_td, ibv);
}

/* For a creating verb: frees what it had allocated, and gives its result. */
static inline void *hermon_fail(void *object, int err)
{
	free(object);
	errno = err;
	return NULL;
}

/* For a destroying verb, with the kernel's answer */
static inline int hermon_free_unless(int err, void *object)
{
	if (!err)
		free(object);
	return err;
}

/* Whether several threads may use a queue of this domain at once */
static inline bool hermon_is_shared(struct ibv_pd *pd)
{
	return !pd || !to_pd(pd)->parent.td;
}

/* context.c */
struct verbs_context *hermon_open(struct ibv_device *device, int fd, void *private_data);
void *hermon_map_page(struct hermon_context *context, u32 page, int protection);
int hermon_is_ethernet(struct hermon_context *context, u8 port, bool *ethernet);

/* place.c */
int hermon_places_open(struct hermon_context *context, u32 numbers);
void hermon_places_close(struct hermon_context *context);
void hermon_place_take(struct hermon_context *context, struct hermon_place *place, void *queue);
void hermon_place_begin_leaving(struct hermon_context *context, struct hermon_place *place);
void hermon_place_end_leaving(struct hermon_context *context, struct hermon_place *place,
			      bool gone);

/* flame.c */
int hermon_flames_open(struct hermon_context *context, u32 register_bytes);
void hermon_flames_close(struct hermon_context *context);
struct hermon_flame *hermon_flame_share(struct hermon_context *context);
struct hermon_flame *hermon_flame_claim(struct hermon_context *context);
void hermon_flame_release(struct hermon_context *context, struct hermon_flame *flame);

/* domain.c */
struct ibv_pd *hermon_alloc_pd(struct ibv_context *context);
struct ibv_pd *hermon_alloc_parent_domain(struct ibv_context *context,
					  struct ibv_parent_domain_init_attr *attr);
int hermon_dealloc_pd(struct ibv_pd *ibpd);
struct ibv_td *hermon_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr);
int hermon_dealloc_td(struct ibv_td *ibtd);
struct ibv_xrcd *hermon_open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr);
int hermon_close_xrcd(struct ibv_xrcd *ibxrcd);

/* region.c */
struct ibv_mr *hermon_reg_mr(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
			     int access);
struct ibv_mr *hermon_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
				    uint64_t iova, int fd, int access);
int hermon_rereg_mr(struct verbs_mr *mr, int changes, struct ibv_pd *pd, void *address,
		    size_t length, int access);
int hermon_dereg_mr(struct verbs_mr *mr);
struct ibv_mw *hermon_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type);
int hermon_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind);
int hermon_dealloc_mw(struct ibv_mw *mw);

/* address.c */
struct ibv_ah *hermon_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int hermon_destroy_ah(struct ibv_ah *ah);
struct ibv_flow *hermon_create_flow(struct ibv_qp *qp, struct ibv_flow_attr *attr);
int hermon_destroy_flow(struct ibv_flow *flow);

#endif

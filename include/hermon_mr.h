/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Protection domains, memory regions and windows. */
#ifndef HERMON_MR_H
#define HERMON_MR_H

#include "hermon.h"

struct hermon_pd {
	struct ib_pd ibpd;
	u32 number;
};

/* An XRC target QP completes nothing itself, yet must name a PD and a CQ. */
struct hermon_xrcd {
	struct ib_xrcd ibxrcd;
	u32 number;
	u32 pd_number;
	struct ib_cq *cq;
};

struct hermon_mr {
	struct ib_mr ibmr;
	struct hermon_object object;
	bool handed_over;
	struct hermon_mpt mpt; /* as last handed to the card */
	struct hermon_mtt mtt;

	/* A user's region */
	struct ib_umem *umem;
	int access;

	/* A fast-registration region */
	__be64 *pages;
	dma_addr_t pages_dma;
	u32 page_count;
	u32 max_pages;
};

struct hermon_mw {
	struct ib_mw ibmw;
	u32 number;
	u32 epoch;
};

static inline struct hermon_pd *to_hermon_pd(struct ib_pd *ibpd)
{
	return container_of(ibpd, struct hermon_pd, ibpd);
}

static inline struct hermon_xrcd *to_hermon_xrcd(struct ib_xrcd *ibxrcd)
{
	return container_of(ibxrcd, struct hermon_xrcd, ibxrcd);
}

static inline struct hermon_mr *to_hermon_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct hermon_mr, ibmr);
}

static inline bool hermon_has_fast_registration(const struct hermon_dev *dev)
{
	const u32 needed = HERMON_MEM_FAST_REGISTRATION |
			   HERMON_MEM_LOCAL_INVALIDATE |
			   HERMON_MEM_REMOTE_INVALIDATE;

	return (dev->caps.memory_flags & needed) == needed;
}

int hermon_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
int hermon_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
int hermon_alloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata);
int hermon_dealloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata);

struct ib_mr *hermon_get_dma_mr(struct ib_pd *ibpd, int access);
struct ib_mr *hermon_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length,
				 u64 iova, int access, struct ib_udata *udata);
struct ib_mr *hermon_reg_dmabuf_mr(struct ib_pd *ibpd, u64 offset, u64 length,
				   u64 iova, int fd, int access, struct ib_udata *udata);
struct ib_mr *hermon_rereg_user_mr(struct ib_mr *ibmr, int changes, u64 start,
				   u64 length, u64 iova, int access,
				   struct ib_pd *ibpd, struct ib_udata *udata);
struct ib_mr *hermon_alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type,
			      u32 max_pages);
int hermon_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int sg_count,
		     unsigned int *sg_offset);
int hermon_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);
int hermon_mr_restore(struct hermon_object *object);
int hermon_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata);
int hermon_dealloc_mw(struct ib_mw *ibmw);

#endif

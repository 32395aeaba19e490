// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Domains
 *
 * Protection domains and XRC domains. To the card both are bare numbers.
 */

#include <rdma/mlx4-abi.h>

#include "hermon_mr.h"
#include "hermon_uctx.h"

int hermon_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	hermon_pool_free(to_hermon(ibpd->device), HERMON_POOL_PD,
			 to_hermon_pd(ibpd)->number);
	return 0;
}

int hermon_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct hermon_dev *dev = to_hermon(ibpd->device);
	struct hermon_pd *pd = to_hermon_pd(ibpd);
	struct mlx4_ib_alloc_pd_resp reply = {};
	int err;

	err = hermon_admit(dev, udata, NULL) ?:
	      hermon_pool_alloc(dev, HERMON_POOL_PD, &pd->number);
	if (err)
		return err;

	reply.pdn = pd->number;
	err = hermon_udata_reply(udata, &reply, sizeof(reply));
	if (err)
		hermon_dealloc_pd(ibpd, udata);
	return err;
}

int hermon_alloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	const struct ib_cq_init_attr smallest = { .cqe = 1 };
	struct hermon_xrcd *xrcd = to_hermon_xrcd(ibxrcd);
	struct hermon_dev *dev = to_hermon(ibxrcd->device);
	int err;

	if (!(dev->caps.flags & HERMON_CAP_XRC))
		return -EOPNOTSUPP;

	err = hermon_admit(dev, udata, NULL) ?:
	      hermon_pool_alloc(dev, HERMON_POOL_XRCD, &xrcd->number);
	if (err)
		return err;
	err = hermon_pool_alloc(dev, HERMON_POOL_PD, &xrcd->pd_number);
	if (err)
		goto free_number;

	xrcd->cq = ib_create_cq(&dev->ibdev, NULL, NULL, NULL, &smallest);
	err = PTR_ERR_OR_ZERO(xrcd->cq);
	if (err)
		goto free_pd;
	return 0;

free_pd:
	hermon_pool_free(dev, HERMON_POOL_PD, xrcd->pd_number);
free_number:
	hermon_pool_free(dev, HERMON_POOL_XRCD, xrcd->number);
	return err;
}

int hermon_dealloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	struct hermon_xrcd *xrcd = to_hermon_xrcd(ibxrcd);
	struct hermon_dev *dev = to_hermon(ibxrcd->device);

	ib_destroy_cq(xrcd->cq);
	hermon_pool_free(dev, HERMON_POOL_PD, xrcd->pd_number);
	hermon_pool_free(dev, HERMON_POOL_XRCD, xrcd->number);
	return 0;
}

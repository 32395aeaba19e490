// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Protection, parent, thread and XRC domains. The kernel knows only the first and the last. */
#include "provider.h"

DECLARE_DRV_CMD(pd_command, IB_USER_VERBS_CMD_ALLOC_PD, empty, mlx4_ib_alloc_pd_resp);

struct ibv_pd *hermon_alloc_pd(struct ibv_context *context)
{
	struct hermon_pd *pd = calloc(1, sizeof(*pd));
	struct pd_command_resp reply = {};
	struct ibv_alloc_pd command;
	int err;

	if (!pd)
		return NULL;

	err = ibv_cmd_alloc_pd(context, &pd->ibv, &command, sizeof(command), &reply.ibv_resp,
			       sizeof(reply));
	if (err)
		return hermon_fail(pd, err);

	pd->number = reply.pdn;
	return &pd->ibv;
}

static int check_parent(struct ibv_context *context, struct ibv_parent_domain_init_attr *attr)
{
	if (!check_comp_mask(attr->comp_mask, IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
					      IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT))
		return EINVAL;
	if (!attr->pd || attr->pd->context != context || (attr->td && attr->td->context != context))
		return EINVAL;
	if ((attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS) &&
	    !(attr->alloc && attr->free))
		return EINVAL;
	return 0;
}

struct ibv_pd *hermon_alloc_parent_domain(struct ibv_context *context,
					  struct ibv_parent_domain_init_attr *attr)
{
	int err = check_parent(context, attr);
	struct hermon_pd *pd;

	if (err)
		return hermon_fail(NULL, err);
	pd = calloc(1, sizeof(*pd));
	if (!pd)
		return NULL;

	ibv_initialize_parent_domain(&pd->ibv, attr->pd);
	pd->number = to_pd(attr->pd)->number;
	pd->parent.pd = attr->pd;
	pd->parent.td = attr->td;
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
		pd->parent.pd_context = attr->pd_context;
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS) {
		pd->parent.alloc = attr->alloc;
		pd->parent.free = attr->free;
	}

	to_pd(attr->pd)->users++;
	if (attr->td)
		to_td(attr->td)->users++;
	return &pd->ibv;
}

int hermon_dealloc_pd(struct ibv_pd *ibpd)
{
	struct hermon_pd *pd = to_pd(ibpd);

	if (pd->users)
		return EBUSY;
	if (!pd->parent.pd)
		return hermon_free_unless(ibv_cmd_dealloc_pd(ibpd), pd);

	to_pd(pd->parent.pd)->users--;
	if (pd->parent.td)
		to_td(pd->parent.td)->users--;
	free(pd);
	return 0;
}

struct ibv_td *hermon_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	struct hermon_td *td;

	if (attr->comp_mask)
		return hermon_fail(NULL, EINVAL);
	td = calloc(1, sizeof(*td));
	if (!td)
		return NULL;

	td->ibv.context = context;
	td->flame = hermon_flame_claim(to_context(context));
	return &td->ibv;
}

int hermon_dealloc_td(struct ibv_td *ibtd)
{
	struct hermon_td *td = to_td(ibtd);

	if (td->users)
		return EBUSY;

	hermon_flame_release(to_context(ibtd->context), td->flame);
	free(td);
	return 0;
}

struct ibv_xrcd *hermon_open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
	struct verbs_xrcd *domain = calloc(1, sizeof(*domain));
	struct ib_uverbs_open_xrcd_resp reply;
	struct ibv_open_xrcd command;
	int err = ENOMEM;

	if (domain)
		err = ibv_cmd_open_xrcd(context, domain, sizeof(*domain), attr, &command,
					sizeof(command), &reply, sizeof(reply));
	return err ? hermon_fail(domain, err) : &domain->xrcd;
}

int hermon_close_xrcd(struct ibv_xrcd *ibxrcd)
{
	struct verbs_xrcd *domain = container_of(ibxrcd, struct verbs_xrcd, xrcd);

	return hermon_free_unless(ibv_cmd_close_xrcd(domain), domain);
}

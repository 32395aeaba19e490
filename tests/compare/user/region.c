// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Regions and windows. */
#include "user.h"

#define REGION_BYTES	0x5432
/* Far, since mlx4 chooses the page size by the low bits of the process's address. */
#define IOVA_SHIFT	(1ULL << 56)

DESTRUCTOR(mw, ibv_dealloc_mw)

static struct buffer *plain_memory(void)
{
	return shadow_memory(map_memory(REGION_BYTES, 0), REGION_BYTES);
}

static void rights(void)
{
	static const unsigned int each[] = {
		0,
		IBV_ACCESS_LOCAL_WRITE,
		IBV_ACCESS_REMOTE_READ,
		IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE,
		IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_ATOMIC,
		IBV_ACCESS_MW_BIND,
		IBV_ACCESS_RELAXED_ORDERING,
	};

	for (size_t i = 0; i < ARRAY_SIZE(each); i++)
		register_whole(card_a.pd, plain_memory(), each[i]);
}

static void register_elsewhere(struct layout part)
{
	struct buffer *memory = plain_memory();
	u64 iova = (uintptr_t)memory->bytes + part.offset + IOVA_SHIFT;

	register_part(card_a.pd, memory, part, iova, FULL_ACCESS);
}

static void places(void)
{
	register_elsewhere(LAYOUT(0, 1));
	register_elsewhere(LAYOUT(0xfff, 0x1002));
}

static void reregistration(void)
{
	struct ibv_pd *pd = create_pd(&card_a);
	void *other = map_memory(REGION_BYTES, 0);
	struct ibv_mr *mr = register_whole(card_a.pd, plain_memory(),
					   IBV_ACCESS_LOCAL_WRITE);

	CHECK_OK(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, pd, NULL, 0, 0));
	CHECK_OK(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
			      FULL_ACCESS));
	CHECK_OK(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, other,
			      REGION_BYTES - 1, 0));
	CHECK_OK(ibv_rereg_mr(mr, IBV_REREG_MR_FLAGS_SUPPORTED, card_a.pd, other,
			      REGION_BYTES, IBV_ACCESS_REMOTE_READ));
}

static void windows(void)
{
	for (int type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		struct ibv_mw *mw = ibv_alloc_mw(card_a.pd, type);

		/* Older cards have none; the traces show if the drivers agree. */
		if (mw)
			defer(destroy_mw, mw);
	}
}

const struct test_case region_cases[] = {
	CASE(rights),
	CASE(places),
	CASE(reregistration),
	CASE(windows),
	{}
};

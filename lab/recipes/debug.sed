# Mends kernel/dma/debug.c.  Verbs let a process register one page many times, which
# DMA debugging takes for a fault; it then keeps quiet about real ones.  So two-way
# scatter lists, as ib_umem_get() maps them, may overlap.  All else is still checked.
s/if (entry->direction == DMA_TO_DEVICE)$/if (entry->direction == DMA_TO_DEVICE ||\
	    (entry->direction == DMA_BIDIRECTIONAL \&\& entry->type == dma_debug_sg))/

# Gives drivers/iommu/dma-iommu.c a fault to inject, "fail_dma_map": no bus address is left.
/^static dma_addr_t iommu_dma_alloc_iova(/i\
#include <linux/fault-inject.h>\
static DECLARE_FAULT_ATTR(fail_dma_map);\
static int __init fail_dma_map_init(void)\
{\
	return PTR_ERR_OR_ZERO(fault_create_debugfs_attr("fail_dma_map", NULL, &fail_dma_map));\
}\
late_initcall(fail_dma_map_init);
/^\tunsigned long shift, iova_len, iova;$/a\
	if (should_fail(&fail_dma_map, size))\
		return 0;

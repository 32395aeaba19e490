# Mends kernel/dma/debug.c.  Verbs let a process register one page many times, which
# DMA debugging takes for a fault; it then keeps quiet about real ones.  So two-way
# scatter lists, as ib_umem_get() maps them, may overlap.  All else is still checked.
s/if (entry->direction == DMA_TO_DEVICE)$/if (entry->direction == DMA_TO_DEVICE ||\
	    (entry->direction == DMA_BIDIRECTIONAL \&\& entry->type == dma_debug_sg))/

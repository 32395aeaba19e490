# Mends accel/tcg/cputlb.c.  An emulated CPU remembers a device by its index in
# the memory map.  When another CPU moves a BAR, that index is stale until the
# TLB is flushed, and an access reaches the wrong device: a lost end of
# interrupt then hangs the guest.  So each access looks its address up afresh.
/= io_prepare(/s/full->xlat_section/full->phys_addr/
/section = iotlb_to_section(cpu, xlat, attrs);/,+1c\
    hwaddr length = TARGET_PAGE_SIZE;\
    int prot = PAGE_READ | PAGE_WRITE;\
    section = address_space_translate_for_iotlb(cpu, cpu_asidx_from_attrs(cpu, attrs),\
                                                xlat & TARGET_PAGE_MASK, &mr_offset,\
                                                &length, attrs, &prot);\
    mr_offset += addr & ~TARGET_PAGE_MASK;

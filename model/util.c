/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util.h"

#include <stdlib.h>

enum {
    LEAF_BITS = 10,
    LEAF_ENTRIES = 1 << LEAF_BITS,
    TABLE_ENTRIES = 1 << 24,
    LEAVES = TABLE_ENTRIES / LEAF_ENTRIES,
};

void *cx_alloc(size_t bytes)
{
    void *memory = calloc(1, bytes ? bytes : 1);

    if (!memory) {
        abort();
    }
    return memory;
}

void *cx_table_get(const CxTable *table, uint32_t index)
{
    void **leaf;

    if (!table->leaves || index >= TABLE_ENTRIES) {
        return NULL;
    }
    leaf = table->leaves[index >> LEAF_BITS];
    return leaf ? leaf[index % LEAF_ENTRIES] : NULL;
}

void cx_table_set(CxTable *table, uint32_t index, void *entry)
{
    void ***leaf;

    if (!table->leaves) {
        table->leaves = (void ***)cx_alloc(LEAVES * sizeof(*table->leaves));
    }
    leaf = &table->leaves[(index % TABLE_ENTRIES) >> LEAF_BITS];
    if (!*leaf) {
        *leaf = (void **)cx_alloc(LEAF_ENTRIES * sizeof(**leaf));
    }
    (*leaf)[index % LEAF_ENTRIES] = entry;
}

void *cx_table_next(const CxTable *table, uint32_t *index)
{
    for (uint32_t i = *index; table->leaves && i < TABLE_ENTRIES; i++) {
        void **leaf = table->leaves[i >> LEAF_BITS];

        if (!leaf) {
            i |= LEAF_ENTRIES - 1;
        } else if (leaf[i % LEAF_ENTRIES]) {
            *index = i;
            return leaf[i % LEAF_ENTRIES];
        }
    }
    return NULL;
}

void cx_table_clear(CxTable *table)
{
    for (size_t i = 0; table->leaves && i < LEAVES; i++) {
        free((void *)table->leaves[i]);
    }
    free((void *)table->leaves);
    table->leaves = NULL;
}

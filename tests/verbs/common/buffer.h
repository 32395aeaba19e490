/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Registered memory with a shadow copy. A case records in the shadow what the
 * card should have written, so comparing the two finds a wrong byte inside a
 * message and a stray one outside it alike.
 */
#ifndef BUFFER_H
#define BUFFER_H

#include "case.h"

struct card;

struct buffer {
	u8 *bytes;
	u8 *expected;
	size_t size;
	u64 addr;	/* of bytes[0], as work requests name it */
	u32 lkey;
	u32 rkey;
};

/* Part of a buffer, cut into unequal pieces with gaps between them. */
struct layout {
	u32 offset;
	u32 length;
	u32 pieces;	/* 0 means one, or none if the length is 0 */
};

#define LAYOUT(...) ((struct layout){ __VA_ARGS__ })

/* Filled with noise, and open to every kind of access. */
struct buffer *create_buffer(struct card *card, size_t size);
/* Shadows memory that the case registers by itself. */
struct buffer *shadow_memory(void *bytes, size_t size);

u32 layout_pieces(struct layout layout);
void layout_sges(const struct buffer *buffer, struct layout layout,
		 struct ibv_sge *sges);

/* Writes new noise, so that an earlier copy cannot pass for a new one. */
void scramble(struct buffer *buffer, struct layout layout);
void store_word(struct buffer *buffer, u32 offset, u64 value);

void expect_word(struct buffer *buffer, u32 offset, u64 value);
/* The first @skip bytes of @to_layout are left undefined, as a GRH is. */
void expect_copy(struct buffer *to, struct layout to_layout, u32 skip,
		 const struct buffer *from, struct layout from_layout);
void expect_anything(struct buffer *buffer, struct layout layout);
void verify(const struct buffer *buffer);

/* Sets bytes, addr and both keys, and defers freeing them. */
void caller_map_buffer(struct card *card, struct buffer *buffer);

#endif

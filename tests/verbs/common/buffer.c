// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "buffer.h"

#define GAP_BYTES 3

static u64 noise(void)
{
	static u64 state = 1;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}

u32 layout_pieces(struct layout layout)
{
	return layout.pieces ? layout.pieces : layout.length != 0;
}

/* Where in the message piece @i begins. No piece is empty. */
static u32 piece_start(struct layout layout, u32 i)
{
	u32 count = layout_pieces(layout);

	if (i == count)
		return layout.length;
	if (i == 0)
		return 0;
	CHECK(layout.length >= count);
	return i + (layout.length - count) / (count * count) * i * i;
}

static struct layout piece_of(struct layout layout, u32 i)
{
	u32 start = piece_start(layout, i);

	return LAYOUT(layout.offset + start + i * GAP_BYTES,
		      piece_start(layout, i + 1) - start);
}

void layout_sges(const struct buffer *buffer, struct layout layout,
		 struct ibv_sge *sges)
{
	for (u32 i = 0; i < layout_pieces(layout); i++) {
		struct layout piece = piece_of(layout, i);

		sges[i].addr = buffer->addr + piece.offset;
		sges[i].length = piece.length;
		sges[i].lkey = buffer->lkey;
	}
}

/* Bytes from the first piece to the end of the last. */
static u32 extent(const struct buffer *buffer, struct layout layout)
{
	u32 gaps = layout.pieces ? layout.pieces - 1 : 0;
	u32 bytes = layout.length + gaps * GAP_BYTES;

	CHECK(layout.offset + bytes <= buffer->size);
	return bytes;
}

void expect_anything(struct buffer *buffer, struct layout layout)
{
	memcpy(buffer->expected + layout.offset, buffer->bytes + layout.offset,
	       extent(buffer, layout));
}

void scramble(struct buffer *buffer, struct layout layout)
{
	u8 *next = buffer->bytes + layout.offset;
	u32 left = extent(buffer, layout);
	u64 word = noise();

	for (; left >= sizeof(word); left -= sizeof(word)) {
		memcpy(next, &word, sizeof(word));
		next += sizeof(word);
		word = noise();
	}
	memcpy(next, &word, left);
	expect_anything(buffer, layout);
}

void expect_word(struct buffer *buffer, u32 offset, u64 value)
{
	memcpy(buffer->expected + offset, &value, sizeof(value));
}

void store_word(struct buffer *buffer, u32 offset, u64 value)
{
	memcpy(buffer->bytes + offset, &value, sizeof(value));
	expect_word(buffer, offset, value);
}

/* Expects @data at @position of the message; NULL accepts what is there. */
static void expect_part(struct buffer *to, struct layout room, u32 position,
			const u8 *data, u32 length)
{
	CHECK(position + length <= room.length);
	for (u32 i = 0; length; i++) {
		struct layout piece = piece_of(room, i);
		u32 offset = piece.offset + position;
		u32 count;

		if (position >= piece.length) {
			position -= piece.length;
			continue;
		}
		count = piece.length - position;
		if (count > length)
			count = length;
		memcpy(to->expected + offset, data ? data : to->bytes + offset,
		       count);
		if (data)
			data += count;
		length -= count;
		position = 0;
	}
}

void expect_copy(struct buffer *to, struct layout to_layout, u32 skip,
		 const struct buffer *from, struct layout from_layout)
{
	expect_part(to, to_layout, 0, NULL, skip);
	for (u32 i = 0; i < layout_pieces(from_layout); i++) {
		struct layout piece = piece_of(from_layout, i);

		expect_part(to, to_layout, skip + piece_start(from_layout, i),
			    from->expected + piece.offset, piece.length);
	}
}

void verify(const struct buffer *buffer)
{
	if (!memcmp(buffer->bytes, buffer->expected, buffer->size))
		return;

	for (size_t i = 0; i < buffer->size; i++)
		REQUIRE(buffer->bytes[i] == buffer->expected[i],
			"byte %zu of %zu is %#x, not %#x", i, buffer->size,
			buffer->bytes[i], buffer->expected[i]);
	REQUIRE(false, "the buffer changed while it was being compared");
}

static struct buffer *alloc_shadow(size_t size)
{
	struct buffer *buffer = scratch(sizeof(*buffer));

	buffer->size = size;
	buffer->expected = scratch(size);
	return buffer;
}

struct buffer *shadow_memory(void *bytes, size_t size)
{
	struct buffer *buffer = alloc_shadow(size);

	buffer->bytes = bytes;
	scramble(buffer, LAYOUT(0, size));
	return buffer;
}

struct buffer *create_buffer(struct card *card, size_t size)
{
	struct buffer *buffer = alloc_shadow(size);

	caller_map_buffer(card, buffer);
	scramble(buffer, LAYOUT(0, size));
	return buffer;
}

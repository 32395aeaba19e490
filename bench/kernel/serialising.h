/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tells x86's fences and locked instructions from the rest, for a process and for the kernel. */
#ifndef SERIALISING_H
#define SERIALISING_H

#define X86_LOCK	0xf0
#define X86_ESCAPE	0x0f
#define X86_TRAP_FLAG	0x100

static inline bool is_serialising(const u8 *code)
{
	static const u8 prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3 };

	while (memchr(prefixes, *code, sizeof(prefixes)) || (*code & 0xf0) == 0x40)
		code++;
	if (code[0] == X86_LOCK)
		return true;
	/* An exchange with memory is locked unasked. */
	if ((code[0] & 0xfe) == 0x86)
		return code[1] < 0xc0;
	/* lfence, mfence and sfence */
	return code[0] == X86_ESCAPE && code[1] == 0xae && code[2] >= 0xe8;
}

#endif

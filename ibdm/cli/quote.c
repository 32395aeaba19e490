/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Names on the wire are meant to be UTF-8, but may be any bytes. */
#include <langinfo.h>
#include <string.h>
#include <wchar.h>

#include "cli.h"

enum { REPLACEMENT = 0xfffd };

/* Returns the character's length, or 0 if it is not valid UTF-8. */
static size_t decode(const char *text, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	unsigned char lead = *text;
	size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;

	*code = lead;
	if (lead < 0x80)
		return 1;
	if (lead < 0xc0 || lead >= 0xf8)
		return 0;
	*code &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	if (*code < least[length] || *code > 0x10ffff || *code >> 11 == 0xd800 >> 11)
		return 0;
	return length;
}

static bool put_plain(FILE *out, char c)
{
	if (c < ' ' || c > '~')
		return false;
	if (c == '"' || c == '\\')
		putc('\\', out);
	putc(c, out);
	return true;
}

/* What takes no column could reorder or hide its neighbours. */
void quote_for_terminal(FILE *out, const char *text)
{
	bool utf8 = !strcmp(nl_langinfo(CODESET), "UTF-8");

	putc('"', out);
	while (*text) {
		uint32_t code;
		size_t length = decode(text, &code);

		if (utf8 && length > 1 && wcwidth((wchar_t)code) > 0) {
			fwrite(text, 1, length, out);
			text += length;
			continue;
		}
		if (!put_plain(out, *text))
			fprintf(out, "\\x%02x", (unsigned char)*text);
		text++;
	}
	putc('"', out);
}

void quote_for_json(FILE *out, const char *text)
{
	putc('"', out);
	while (*text) {
		uint32_t code;
		size_t length = decode(text, &code);

		if (!length)
			fprintf(out, "\\u%04x", REPLACEMENT);
		else if (code > 0xffff)
			fprintf(out, "\\u%04x\\u%04x", 0xd800 + ((code - 0x10000) >> 10),
				0xdc00 + (code & 0x3ff));
		else if (!put_plain(out, *text))
			fprintf(out, "\\u%04x", code);
		text += length ?: 1;
	}
	putc('"', out);
}

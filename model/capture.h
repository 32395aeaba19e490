/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Capture files that Wireshark reads. */
#ifndef CX_CAPTURE_H
#define CX_CAPTURE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* NULL on failure, with errno set.  End the capture with fclose(). */
FILE *cx_capture_open(const char *path);
/* False on failure, with errno set.  The file is readable after each call. */
bool cx_capture_write(FILE *file, bool ethernet, bool sent,
                      const uint8_t *frame, size_t bytes);

#endif

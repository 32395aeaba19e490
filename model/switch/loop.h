/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The event loop of a program that holds switches. */
#ifndef CX_LOOP_H
#define CX_LOOP_H

#include "cable.h"

/* From here on, SIGINT and SIGTERM end the program by exit(). */
void loop_init(void);
uint64_t loop_now_ns(void);
/* A SwitchWatchFn. */
void loop_watch(CxCable *cable, int fd, CxFdFn *readable, CxFdFn *writable);
/* Until @due_ns, or until there is something for loop_dispatch(). */
void loop_sleep(uint64_t due_ns);
void loop_dispatch(void);

#endif

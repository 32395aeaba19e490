/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A seeded fuzzer that starts from the other tests.  While a test runs, forked
 * copies take its cards as they stand, with work in flight, and abuse them with
 * random moves and spoiled repeats of what the test has done.
 */
#ifndef FUZZ_H
#define FUZZ_H

#include "driver.h"

/* fuzz.c: the copies.  It returns in the process that is to run the test. */
void fuzz_begin(uint64_t seed, unsigned copies);
/* Each moment of the test at which a copy may start. */
void fuzz_moment(Rig *rigs, bool last);

/* fuzz_moves.c */
void fuzz_note_command(const Rig *rig, Command command);
void fuzz_note_read(uint8_t *memory, size_t bytes);
void fuzz_run(Rig *rig, Command command); /* whatever comes of it */
/* @left_out has a bit for each kind of move that an open card is spared. */
void fuzz_move(Rig *rig, uint32_t left_out);

/* fuzz_queues.c: these need an open card. */
void fuzz_send(Rig *rig);
void fuzz_receive(Rig *rig);
void fuzz_packet(Rig *rig);
void fuzz_arm(Rig *rig);
void fuzz_restart_qp(Rig *rig);
void fuzz_key(Rig *rig);

/* Chance, for all three */
uint32_t fuzz_below(uint32_t bound);
uint64_t fuzz_value(void); /* often small, or at the edge of a field */
void fuzz_spoil(uint8_t *data, size_t bytes);
void *fuzz_object(const Rig *rig, CxKind kind, uint32_t *number); /* or NULL */
#define FUZZ_PICK(array) ((array)[fuzz_below(CX_ARRAY_SIZE(array))])

#endif

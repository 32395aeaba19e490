/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A real card, as a file from "hermonctl report" describes it. */
#ifndef CX_SPECIMEN_H
#define CX_SPECIMEN_H

#include "card.h"

enum { CX_SPECIMEN_FW_BYTES = 16, CX_SPECIMEN_PORT_BYTES = 4 };

typedef struct CxSpecimen {
    uint64_t device_id, subsystem_id, revision, class_code, vectors;
    uint64_t uar_bar_bytes;
    char board_id[17];
    /* The starts of firmware's answers */
    uint8_t fw[CX_SPECIMEN_FW_BYTES];
    uint8_t dev_cap[CX_DEV_CAP_BYTES];
    uint8_t ports[2][CX_SPECIMEN_PORT_BYTES];
} CxSpecimen;

/* @name is FILE, for its first card that has capabilities, or FILE#N. */
bool cx_specimen_read(const char *name, CxSpecimen *specimen, CxError *error);

/* profile.c: the card that this one stands for, or NULL. */
const CxSpecimen *cx_card_specimen(const CxCard *card);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Stores to BAR2 that belong to QPs and CQs.  The card is open, @uar is one
 * that they may use, @offset is within its page, and @data holds 4 or 8 aligned
 * bytes in bus order.
 */
#ifndef CX_DOORBELL_H
#define CX_DOORBELL_H

#include "host.h"

void cx_doorbell_write(CxCard *card, uint32_t uar, unsigned offset,
                       const uint8_t *data, unsigned bytes);
void cx_blueflame_write(CxCard *card, uint32_t uar, unsigned offset,
                        const uint8_t *data, unsigned bytes);

#endif

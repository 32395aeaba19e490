/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The objects that software has handed to the card, by kind and number.
 * Each function that returns a status has reported the violation behind it.
 */
#ifndef CX_OBJECT_H
#define CX_OBJECT_H

#include "cmd.h"

typedef enum CxKind { CX_QP, CX_SRQ, CX_CQ, CX_EQ, CX_MPT, CX_KINDS } CxKind;

/*
 * A QP's number may have bits set above the table's size (C45).  All of these
 * ignore them, so a caller that needs all 24 to match compares them itself.
 */

/* Is @number inside the table and not reserved (C26)? */
CxStatus cx_object_check(CxCard *card, CxKind kind, uint32_t number);

/*
 * Takes @number from software (C26, C28), and holds the ICM behind it until
 * cx_object_remove() (C20, C22, C23).  @object stays the caller's to free.
 */
CxStatus cx_object_add(CxCard *card, CxKind kind, uint32_t number,
                       void *object);
void cx_object_remove(CxCard *card, CxKind kind, uint32_t number);

/* NULL unless the card owns it.  Any number is safe. */
void *cx_object_find(const CxCard *card, CxKind kind, uint32_t number);
/* For a command's operand: NULL comes with a refusal in *status (C26, C28). */
void *cx_object_owned(CxCard *card, CxKind kind, uint32_t number,
                      CxStatus *status);
/* for (uint32_t i = 0; (qp = cx_object_next(card, CX_QP, &i)); i++) */
void *cx_object_next(const CxCard *card, CxKind kind, uint32_t *index);

/* Is this entry of the multicast table backed by ICM (C22)? */
CxStatus cx_mcg_entry_check(CxCard *card, uint32_t index);

CxStatus cx_pd_check(CxCard *card, uint32_t pd);   /* C26 */
CxStatus cx_uar_check(CxCard *card, uint32_t uar); /* of a QP or CQ: C27 */

#endif

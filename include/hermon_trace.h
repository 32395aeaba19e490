/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Tracepoints. Each takes only what its caller already holds, and works the rest
 * out when it is on, so that one that is off is a single no-op.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM hermon

#if !defined(HERMON_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define HERMON_TRACE_H

#include <linux/tracepoint.h>

#include "hermon_qp.h"
#include "hermon_srq.h"

#define HERMON_TRACE_CARD_BYTES sizeof("00000000:00:00.0")

#define hermon_trace_card(dev) \
	strscpy(__entry->card, dev_name((dev)->dma_dev), HERMON_TRACE_CARD_BYTES)

TRACE_EVENT(hermon_command,
	    TP_PROTO(const struct hermon_dev *dev, const struct hermon_cmd *cmd, u16 token),
	    TP_ARGS(dev, cmd, token),
	    TP_STRUCT__entry(__array(char, card, HERMON_TRACE_CARD_BYTES)
			     __array(char, name, HERMON_OPCODE_NAME_BYTES)
			     __field(u8, op_modifier)
			     __field(u16, token)
			     __field(u32, in_modifier)),
	    TP_fast_assign(hermon_trace_card(dev);
			   strscpy(__entry->name, hermon_opcode_name(cmd->opcode),
				   HERMON_OPCODE_NAME_BYTES);
			   __entry->op_modifier = cmd->op_modifier;
			   __entry->token = token;
			   __entry->in_modifier = cmd->in_modifier),
	    TP_printk("card=%s token=%#x name=%s op_modifier=%u in_modifier=%#x", __entry->card,
		      __entry->token, __entry->name, __entry->op_modifier, __entry->in_modifier));

/* The status is firmware's, or a negative errno if it gave none. */
TRACE_EVENT(hermon_answer,
	    TP_PROTO(const struct hermon_dev *dev, u16 token, int status),
	    TP_ARGS(dev, token, status),
	    TP_STRUCT__entry(__array(char, card, HERMON_TRACE_CARD_BYTES)
			     __field(u16, token)
			     __field(int, status)),
	    TP_fast_assign(hermon_trace_card(dev);
			   __entry->token = token;
			   __entry->status = status),
	    TP_printk("card=%s token=%#x status=%d", __entry->card, __entry->token,
		      __entry->status));

TRACE_EVENT(hermon_event,
	    TP_PROTO(const struct hermon_eq *eq, const struct hermon_eqe *eqe),
	    TP_ARGS(eq, eqe),
	    TP_STRUCT__entry(__array(char, card, HERMON_TRACE_CARD_BYTES)
			     __field(u8, type)
			     __field(u8, subtype)
			     __field(u32, eq)
			     __field(u32, number)),
	    TP_fast_assign(hermon_trace_card(eq->dev);
			   __entry->type = eqe->type;
			   __entry->subtype = eqe->subtype;
			   __entry->eq = eq->number;
			   __entry->number = be32_get_bits(eqe->object.number, HERMON_NUMBER_MASK)),
	    TP_printk("card=%s eq=%u type=0x%02x subtype=0x%02x number=%u", __entry->card,
		      __entry->eq, __entry->type, __entry->subtype, __entry->number));

TRACE_EVENT(hermon_post_send,
	    TP_PROTO(const struct hermon_qp *qp, const struct ib_send_wr *wr),
	    TP_ARGS(qp, wr),
	    TP_STRUCT__entry(__array(char, card, HERMON_TRACE_CARD_BYTES)
			     __field(u8, opcode)
			     __field(u8, flags)
			     __field(u32, qp)
			     __field(u32, count)
			     __field(int, entries)),
	    TP_fast_assign(hermon_trace_card(to_hermon(qp->ibqp.device));
			   __entry->opcode = wr->opcode;
			   __entry->flags = wr->send_flags;
			   __entry->qp = qp->object.number;
			   __entry->count = qp->sq.head;
			   __entry->entries = wr->num_sge),
	    TP_printk("card=%s qp=%u count=%u opcode=%u flags=%#x entries=%d", __entry->card,
		      __entry->qp, __entry->count, __entry->opcode, __entry->flags,
		      __entry->entries));

TRACE_EVENT(hermon_post_recv,
	    TP_PROTO(const struct hermon_wq *rq, const struct ib_recv_wr *wr),
	    TP_ARGS(rq, wr),
	    TP_STRUCT__entry(__array(char, card, HERMON_TRACE_CARD_BYTES)
			     __field(u32, qp)
			     __field(u32, count)
			     __field(int, entries)),
	    TP_fast_assign(hermon_trace_card(to_hermon(rq->qp->ibqp.device));
			   __entry->qp = rq->qp->object.number;
			   __entry->count = rq->head;
			   __entry->entries = wr->num_sge),
	    TP_printk("card=%s qp=%u count=%u entries=%d", __entry->card, __entry->qp,
		      __entry->count, __entry->entries));

TRACE_EVENT(hermon_post_srq_recv,
	    TP_PROTO(const struct hermon_srq *srq, const struct ib_recv_wr *wr),
	    TP_ARGS(srq, wr),
	    TP_STRUCT__entry(__array(char, card, HERMON_TRACE_CARD_BYTES)
			     __field(u32, srq)
			     __field(u32, slot)
			     __field(int, entries)),
	    TP_fast_assign(hermon_trace_card(to_hermon(srq->ibsrq.device));
			   __entry->srq = srq->object.number;
			   __entry->slot = srq->free_head;
			   __entry->entries = wr->num_sge),
	    TP_printk("card=%s srq=%u slot=%u entries=%d", __entry->card, __entry->srq,
		      __entry->slot, __entry->entries));

/* The entry as the card wrote it, before the driver believes any of it */
TRACE_EVENT(hermon_completion,
	    TP_PROTO(const struct hermon_cq *cq, const struct hermon_cqe *cqe),
	    TP_ARGS(cq, cqe),
	    TP_STRUCT__entry(__array(char, card, HERMON_TRACE_CARD_BYTES)
			     __field(bool, send)
			     __field(u8, opcode)
			     __field(u8, syndrome)
			     __field(u16, index)
			     __field(u32, cq)
			     __field(u32, qp)
			     __field(u32, length)),
	    TP_fast_assign(hermon_trace_card(to_hermon(cq->ibcq.device));
			   __entry->send = cqe->owner_opcode & HERMON_CQE_SEND;
			   __entry->opcode = hermon_cqe_opcode(cqe);
			   __entry->syndrome =
				__entry->opcode == HERMON_CQE_ERROR ? cqe->syndrome : 0;
			   __entry->index = be16_to_cpu(cqe->wqe_index);
			   __entry->cq = cq->object.number;
			   __entry->qp = hermon_cqe_qpn(cqe);
			   __entry->length = be32_to_cpu(cqe->length)),
	    TP_printk("card=%s cq=%u qp=%u send=%d index=%u opcode=0x%02x syndrome=0x%02x length=%u",
		      __entry->card, __entry->cq, __entry->qp, __entry->send, __entry->index,
		      __entry->opcode, __entry->syndrome, __entry->length));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE hermon_trace
#include <trace/define_trace.h>

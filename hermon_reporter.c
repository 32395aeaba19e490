// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Health reports
 *
 * What "devlink health dump show" and "devlink health diagnose" print. Neither
 * touches the card.
 */

#include "hermon.h"
#include "hermon_function.h"

static void hermon_dump_command(struct devlink_fmsg *fmsg,
				const struct hermon_cmd_note *note)
{
	devlink_fmsg_obj_nest_start(fmsg);
	devlink_fmsg_string_pair_put(fmsg, "name", hermon_opcode_name(note->opcode));
	devlink_fmsg_u8_pair_put(fmsg, "op_modifier", note->op_modifier);
	devlink_fmsg_u32_pair_put(fmsg, "in_modifier", note->in_modifier);
	devlink_fmsg_bool_pair_put(fmsg, "answered", note->answered);
	if (note->answered)
		devlink_fmsg_u8_pair_put(fmsg, "status", note->status);
	devlink_fmsg_obj_nest_end(fmsg);
}

int hermon_reporter_dump(struct devlink_health_reporter *reporter,
			 struct devlink_fmsg *fmsg, void *context,
			 struct netlink_ext_ack *extack)
{
	struct hermon_function *function = devlink_health_reporter_priv(reporter);
	struct hermon_incident incident;
	const struct hermon_cmd_history *history = &incident.commands;

	scoped_guard(mutex, &function->incident_lock)
		incident = function->incident;
	if (!incident.cause[0])
		return 0;

	devlink_fmsg_string_pair_put(fmsg, "cause", incident.cause);

	devlink_fmsg_arr_pair_nest_start(fmsg, "error_buffer");
	for (int i = 0; i < HERMON_ERROR_WORDS; i++)
		devlink_fmsg_u32_put(fmsg, be32_to_cpu(incident.error_words[i]));
	devlink_fmsg_arr_pair_nest_end(fmsg);

	devlink_fmsg_arr_pair_nest_start(fmsg, "commands");
	for (int i = 0; i < HERMON_CMD_NOTES; i++) {
		const struct hermon_cmd_note *note =
			&history->notes[(history->count + i) % HERMON_CMD_NOTES];

		if (note->opcode)
			hermon_dump_command(fmsg, note);
	}
	devlink_fmsg_arr_pair_nest_end(fmsg);
	return 0;
}

static const char *hermon_state_name(struct hermon_dev *dev)
{
	if (!dev || hermon_is_off(dev))
		return "off";
	return hermon_is_halted(dev) ? "recovering" : "running";
}

int hermon_reporter_diagnose(struct devlink_health_reporter *reporter,
			     struct devlink_fmsg *fmsg,
			     struct netlink_ext_ack *extack)
{
	struct hermon_function *function = devlink_health_reporter_priv(reporter);

	devlink_fmsg_string_pair_put(fmsg, "state", hermon_state_name(function->dev));
	return 0;
}

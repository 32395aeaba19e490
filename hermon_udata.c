// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Callers
 *
 * What comes with a verb: a user's private request and the room for a reply, and
 * the epoch in which the caller's objects live. Each serves kernel callers too.
 */

#include "hermon_uctx.h"

/**
 * hermon_udata_read() - read the private part of a user's request
 * @udata: the request; NULL for a kernel caller, which leaves @request alone
 * @request: set to its content
 * @bytes: the size of that
 *
 * Return: 0; -EINVAL if it is short; -EOPNOTSUPP if it goes on to ask for
 * something unknown; or -EFAULT.
 */
int hermon_udata_read(struct ib_udata *udata, void *request, size_t bytes)
{
	if (!udata)
		return 0;
	if (udata->inlen < bytes)
		return -EINVAL;
	if (udata->inlen > bytes &&
	    !ib_is_udata_cleared(udata, bytes, udata->inlen - bytes))
		return -EOPNOTSUPP;
	return ib_copy_from_udata(request, udata, bytes);
}

/* Does nothing for a kernel caller. Returns -EINVAL if there is no room. */
int hermon_udata_reply(struct ib_udata *udata, void *reply, size_t bytes)
{
	if (!udata)
		return 0;
	if (udata->outlen < bytes)
		return -EINVAL;
	return ib_copy_to_udata(udata, reply, bytes);
}

/* For objects that take no command to make. Sets *@epoch, unless it is NULL. */
int hermon_admit(struct hermon_dev *dev, struct ib_udata *udata, u32 *epoch)
{
	u32 own;

	guard(hermon_gate)(dev);
	own = hermon_caller_epoch(dev, udata);
	if (epoch)
		*epoch = own;
	return hermon_is_lost(dev, own) ? -EIO : 0;
}

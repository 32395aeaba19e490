/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Files of sysfs, and other programs. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hermonctl.h"

#define EXPAND(buffer, format)                                        \
	do {                                                          \
		va_list arguments;                                    \
		va_start(arguments, format);                          \
		vsnprintf(buffer, sizeof(buffer), format, arguments); \
		va_end(arguments);                                    \
	} while (0)

bool is(struct word word, const char *text)
{
	return !strcmp(word.text, text);
}

/* Any user can name a process, and so send escapes to root's terminal. */
struct word printable(const char *text)
{
	struct word word = {};

	for (size_t i = 0; text[i] && i < sizeof(word.text) - 1; i++)
		word.text[i] = text[i] >= ' ' && text[i] <= '~' ? text[i] : '?';
	return word;
}

struct word last_name(const char *path)
{
	return printable(basename(path));
}

struct word read_word(const char *path, ...)
{
	char name[PATH_MAX], line[sizeof(struct word)] = "";
	FILE *file;

	EXPAND(name, path);
	file = fopen(name, "re");
	if (file) {
		if (!fgets(line, sizeof(line), file))
			line[0] = '\0';
		fclose(file);
	}
	*strchrnul(line, '\n') = '\0';
	return printable(line);
}

struct word link_target(const char *path, ...)
{
	char name[PATH_MAX], target[PATH_MAX] = "";

	EXPAND(name, path);
	return last_name(readlink(name, target, sizeof(target) - 1) < 0 ? "" : target);
}

FILE *collect(char **text)
{
	static size_t unused;
	FILE *stream = open_memstream(text, &unused);

	if (!stream)
		err(STATUS_FAILED, "cannot collect text");
	return stream;
}

static char *drain(int fd)
{
	char block[BUFSIZ], *text;
	FILE *stream = collect(&text);
	ssize_t bytes;

	while ((bytes = read(fd, block, sizeof(block))) > 0)
		fwrite(block, 1, bytes, stream);
	fclose(stream);
	close(fd);
	return text;
}

char *read_all(const char *path, ...)
{
	char name[PATH_MAX];
	int fd;

	EXPAND(name, path);
	fd = open(name, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? NULL : drain(fd);
}

int write_text(const char *text, const char *path, ...)
{
	char name[PATH_MAX];
	int fd, error;

	EXPAND(name, path);
	fd = open(name, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return errno;
	error = write(fd, text, strlen(text)) < 0 ? errno : 0;
	close(fd);
	return error;
}

glob_t find(const char *pattern, ...)
{
	char name[PATH_MAX];
	glob_t found = {};

	EXPAND(name, pattern);
	if (glob(name, 0, NULL, &found) == GLOB_NOSPACE)
		errx(STATUS_FAILED, "out of memory");
	return found;
}

/* For work that must not be left half done, as when it cuts off the user's own ssh. */
void defer_signals(bool defer)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGTSTP };
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&signals, numbers[i]);
	sigprocmask(defer ? SIG_BLOCK : SIG_UNBLOCK, &signals, NULL);
}

int run_argv(char **output, const char *const *argv)
{
	posix_spawn_file_actions_t actions;
	int ends[2], error, status;
	pid_t child;

	fflush(stdout);
	posix_spawn_file_actions_init(&actions);
	if (output) {
		if (pipe2(ends, O_CLOEXEC))
			err(STATUS_FAILED, "cannot run %s", argv[0]);
		posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
		posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	}
	error = posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (output) {
		close(ends[1]);
		*output = drain(ends[0]);
	}

	if (error) {
		errno = error;
		return -1;
	}
	if (waitpid(child, &status, 0) < 0)
		return -1;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* It renames devices and makes their nodes some time after they appear. */
void await_udev(void)
{
	char *unused;

	run(&unused, "udevadm", "settle", "--timeout=30");
	free(unused);
}

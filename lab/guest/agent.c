// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The guest's first process.  It runs commands for the host and carries their
 * input, output and status over one virtio port; lab/agent.py is the other end.
 * It has no timer, so an idle guest stays idle while instructions are counted.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

#define MAX_JOBS 256
#define CHUNK_BYTES 32000

enum frame_type {
	/* From the host */
	SPAWN, /* arguments, each ending in NUL */
	SPAWN_ON_TERMINAL,
	INPUT, /* answered by INPUT_TAKEN; no bytes closes the input */
	RESIZE, /* a struct winsize */
	SIGNAL, /* a process group and a signal */
	SETENV, /* NAME=VALUE, or NAME to unset it */
	CHDIR,
	PING,
	/* To the host */
	ALIVE,
	STARTED, /* the process id, or minus an errno */
	INPUT_TAKEN,
	OUTPUT,
	ERROR_OUTPUT,
	EXITED, /* the status as a shell gives it */
	BOOTED, /* the first frame of each kernel */
};

struct frame {
	uint32_t type;
	uint32_t job;
	uint32_t length;
};

/* A slot is free once its process is reaped and its outputs are at their end. */
struct job {
	uint32_t id;
	pid_t pid;
	struct pollfd *streams; /* indexed like the process's own descriptors */
	char *input;
	size_t input_length;
	size_t input_written;
};

enum { PORT, CHILDREN, FIRST_STREAM, STREAMS_PER_JOB = 3 };

static struct pollfd watched[FIRST_STREAM + MAX_JOBS * STREAMS_PER_JOB];
static struct job jobs[MAX_JOBS];
static size_t slots_used;

/* Before a kexec the port goes away, and init must outlive it. */
static _Noreturn void lose_host(const char *doing)
{
	warn("%s the host", doing);
	for (;;)
		pause();
}

static void receive(void *buffer, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t got = read(watched[PORT].fd, (char *)buffer + done, length - done);

		if (got <= 0)
			lose_host("reading from");
		done += got;
	}
}

static void send_frame(enum frame_type type, uint32_t job, const void *data, size_t length)
{
	static struct {
		struct frame header;
		char data[CHUNK_BYTES];
	} packet;

	packet.header = (struct frame){ type, job, length };
	memcpy(packet.data, data, length);
	length += sizeof(packet.header);
	for (size_t done = 0; done < length;) {
		ssize_t put = write(watched[PORT].fd, (char *)&packet + done, length - done);

		if (put <= 0)
			lose_host("writing to");
		done += put;
	}
}

static void send_number(enum frame_type type, uint32_t job, int32_t number)
{
	send_frame(type, job, &number, sizeof(number));
}

static void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static struct job *free_job(void)
{
	struct job *job;

	for (job = jobs; job < jobs + slots_used; job++)
		if (!job->pid && job->streams[STDOUT_FILENO].fd < 0 &&
		    job->streams[STDERR_FILENO].fd < 0)
			return job;
	if (slots_used == MAX_JOBS)
		return NULL;
	job->streams = &watched[FIRST_STREAM + slots_used++ * STREAMS_PER_JOB];
	return job;
}

static struct job *running_job(uint32_t id)
{
	for (struct job *job = jobs; job < jobs + slots_used; job++)
		if (job->pid && job->id == id)
			return job;
	return NULL;
}

static void open_pipes(int ours[], int theirs[])
{
	for (int i = 0; i < STREAMS_PER_JOB; i++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC))
			err(1, "pipe");
		ours[i] = ends[i == STDIN_FILENO];
		theirs[i] = ends[i != STDIN_FILENO];
	}
}

static void open_terminal(int ours[], int theirs[])
{
	if (openpty(&ours[STDOUT_FILENO], &theirs[STDIN_FILENO], NULL, NULL, NULL))
		err(1, "openpty");
	ours[STDIN_FILENO] = dup(ours[STDOUT_FILENO]);
}

static _Noreturn void become(char *arguments, size_t length, const int fds[], bool terminal)
{
	char **argv = (char **)calloc(length + 1, sizeof(char *));
	sigset_t none;

	for (size_t at = 0, count = 0; at < length; at += strlen(arguments + at) + 1)
		argv[count++] = arguments + at;
	if (terminal) {
		login_tty(fds[STDIN_FILENO]);
	} else {
		setsid();
		for (int i = 0; i < STREAMS_PER_JOB; i++)
			dup2(fds[i], i);
	}
	closefrom(STREAMS_PER_JOB);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(arguments, argv);
	err(errno == ENOENT ? 127 : 126, "%s", arguments);
}

static int spawn(uint32_t id, char *arguments, size_t length, bool terminal)
{
	int theirs[STREAMS_PER_JOB] = { -1, -1, -1 };
	int ours[STREAMS_PER_JOB] = { -1, -1, -1 };
	struct job *job = free_job();
	int pid;

	if (!job)
		return -EAGAIN;
	(terminal ? open_terminal : open_pipes)(ours, theirs);
	pid = fork();
	if (!pid)
		become(arguments, length, theirs, terminal);
	if (pid < 0)
		pid = -errno;

	job->id = id;
	job->pid = pid > 0 ? pid : 0;
	for (int i = 0; i < STREAMS_PER_JOB; i++) {
		close_fd(&theirs[i]);
		if (pid < 0)
			close_fd(&ours[i]);
		if (ours[i] >= 0)
			fcntl(ours[i], F_SETFL, O_NONBLOCK);
		job->streams[i] = (struct pollfd){ ours[i], i == STDIN_FILENO ? 0 : POLLIN, 0 };
	}
	return pid;
}

static void finish_input(struct job *job)
{
	if (job->input)
		send_number(INPUT_TAKEN, job->id, 0);
	free(job->input);
	job->input = NULL;
	job->streams[STDIN_FILENO].events = 0;
}

static void close_input(struct job *job)
{
	finish_input(job);
	close_fd(&job->streams[STDIN_FILENO].fd);
}

/* Also called with nothing to write, when the reader has gone. */
static void write_input(struct job *job)
{
	ssize_t put;

	if (!job->input) {
		close_input(job);
		return;
	}
	put = write(job->streams[STDIN_FILENO].fd, job->input + job->input_written,
		    job->input_length - job->input_written);
	if (put < 0 && errno != EAGAIN)
		close_input(job);
	else if (put > 0)
		job->input_written += put;
	if (job->input_written == job->input_length)
		finish_input(job);
}

/* Takes over @data. */
static void queue_input(struct job *job, char *data, size_t length)
{
	job->input = data;
	job->input_length = length;
	job->input_written = 0;
	job->streams[STDIN_FILENO].events = POLLOUT;
	if (!length || job->streams[STDIN_FILENO].fd < 0)
		close_input(job);
}

static size_t forward_output(struct job *job, int stream)
{
	static char data[CHUNK_BYTES];
	ssize_t got = read(job->streams[stream].fd, data, sizeof(data));

	if (got > 0) {
		send_frame(stream == STDOUT_FILENO ? OUTPUT : ERROR_OUTPUT, job->id, data, got);
		return got;
	}
	if (!got || errno != EAGAIN)
		close_fd(&job->streams[stream].fd);
	return 0;
}

/* Stops after one full pipe: a child left behind may write for ever. */
static void drain_output(struct job *job, int stream)
{
	int capacity = fcntl(job->streams[stream].fd, F_GETPIPE_SZ);
	size_t limit = capacity > 0 ? capacity : 4 * CHUNK_BYTES;

	for (size_t total = 0, got = 1; got && total < limit; total += got)
		got = forward_output(job, stream);
}

static void finish_job(struct job *job, int status)
{
	drain_output(job, STDOUT_FILENO);
	drain_output(job, STDERR_FILENO);
	close_input(job);
	job->pid = 0;
	send_number(EXITED, job->id,
		    WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static void reap_children(void)
{
	struct signalfd_siginfo signal_info;
	int status;
	pid_t pid;

	if (read(watched[CHILDREN].fd, &signal_info, sizeof(signal_info)) < 0)
		err(1, "signalfd");
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		for (struct job *job = jobs; job < jobs + slots_used; job++)
			if (job->pid == pid)
				finish_job(job, status);
}

static void set_variable(char *assignment)
{
	const char *name = strsep(&assignment, "=");

	if (assignment)
		setenv(name, assignment, 1);
	else
		unsetenv(name);
}

static void serve_request(void)
{
	struct frame frame;
	struct job *job;
	char *data;

	receive(&frame, sizeof(frame));
	data = calloc(1, frame.length + 1);
	if (!data)
		err(1, "a request of %u bytes", frame.length);
	receive(data, frame.length);
	job = running_job(frame.job);

	switch (frame.type) {
	case SPAWN:
	case SPAWN_ON_TERMINAL:
		send_number(STARTED, frame.job,
			    spawn(frame.job, data, frame.length, frame.type != SPAWN));
		break;
	case INPUT:
		if (!job)
			break;
		queue_input(job, data, frame.length);
		return;
	case RESIZE:
		if (job)
			ioctl(job->streams[STDOUT_FILENO].fd, TIOCSWINSZ, data);
		break;
	case SIGNAL: {
		int32_t request[2];

		memcpy(request, data, sizeof(request));
		/* A child that has not run yet leads no group. */
		if (killpg(request[0], request[1]) && job)
			kill(job->pid, request[1]);
		break;
	}
	case SETENV:
		set_variable(data);
		break;
	case CHDIR:
		if (chdir(data))
			err(1, "%s", data);
		break;
	case PING:
		send_number(ALIVE, 0, 0);
		break;
	default:
		errx(1, "unknown request %u", frame.type);
	}
	free(data);
}

static void serve_streams(struct job *job)
{
	if (job->streams[STDIN_FILENO].revents)
		write_input(job);
	for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
		if (job->streams[stream].revents)
			forward_output(job, stream);
}

int main(int argc, char **argv)
{
	const struct sched_param urgent = { .sched_priority = 99 };
	sigset_t blocked;

	if (argc != 2)
		errx(2, "usage: lab-agent PORT");
	/* However busy the guest is, a missed ping must mean that it hangs. */
	sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &urgent);
	/* All of it: before a kexec the root file system goes away first. */
	mlockall(MCL_CURRENT);

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGCHLD);
	watched[CHILDREN] = (struct pollfd){ signalfd(-1, &blocked, 0), POLLIN, 0 };
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	watched[PORT] = (struct pollfd){ open(argv[1], O_RDWR), POLLIN, 0 };
	if (watched[PORT].fd < 0)
		err(1, "%s", argv[1]);

	send_number(BOOTED, 0, 0);
	for (;;) {
		if (poll(watched, FIRST_STREAM + slots_used * STREAMS_PER_JOB, -1) < 0)
			continue;
		for (struct job *job = jobs; job < jobs + slots_used; job++)
			serve_streams(job);
		if (watched[CHILDREN].revents)
			reap_children();
		if (watched[PORT].revents)
			serve_request();
	}
}

// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// Makes one attempt on something that a test has set up: `attempt NAME [TARGET]`. It exits with 0
// if the attempt works, and otherwise with its error number. A fault of its own is 255.

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <termios.h>
#include <unistd.h>

#define IS(text) (strcmp(name, text) == 0)

static const char *target;

static long must(long result) {
  if (result < 0) exit(errno);
  return result;
}

static long send_to_port(int fd, int flags) {
  struct sockaddr_in to = {AF_INET, htons(atoi(target)), {htonl(INADDR_LOOPBACK)}, {0}};
  if (!flags) must(connect(fd, (struct sockaddr *)&to, sizeof to));
  return sendto(fd, "x", 1, flags, (struct sockaddr *)&to, sizeof to);
}

// A target that starts with `@` is an abstract name.
static long send_to_name(int fd) {
  struct sockaddr_un to = {.sun_family = AF_UNIX};
  strncpy(to.sun_path, target, sizeof to.sun_path - 1);
  if (target[0] == '@') to.sun_path[0] = 0;
  must(connect(fd, (struct sockaddr *)&to, offsetof(struct sockaddr_un, sun_path) + strlen(target)));
  return write(fd, "x", 1);
}

static int half_of_pair(int type) {
  int pair[2];
  must(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, pair));
  close(pair[1]);
  return pair[0];
}

static long open_in_proc(const char *entry) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%s/%s", target, entry);
  return open(path, O_RDONLY);
}

static long attempt(const char *name) {
  int number = atoi(target);

  if (IS("truncate")) return truncate(target, 0);
  if (IS("open-truncating")) return open(target, O_RDONLY | O_TRUNC);
  if (IS("rename")) return rename(target, "taken");
  if (IS("read-descriptor")) return read(number, &number, 1);

  if (IS("tcp")) return send_to_port(must(socket(AF_INET, SOCK_STREAM, 0)), 0);
  if (IS("fast-open")) return send_to_port(must(socket(AF_INET, SOCK_STREAM, 0)), MSG_FASTOPEN);
  if (IS("udp")) return send_to_port(must(socket(AF_INET, SOCK_DGRAM, 0)), 0);
  // The kernel ignores the high bits, which a careless filter would compare.
  if (IS("udp-high-bits"))
    return send_to_port(must(syscall(SYS_socket, 1L << 32 | AF_INET, SOCK_DGRAM, 0)), 0);
  if (IS("unix")) return send_to_name(must(socket(AF_UNIX, SOCK_STREAM, 0)));
  if (IS("unix-datagram")) return send_to_name(must(socket(AF_UNIX, SOCK_DGRAM, 0)));
  if (IS("datagram-pair")) return send_to_name(half_of_pair(SOCK_DGRAM));
  if (IS("raw-pair")) return send_to_name(half_of_pair(SOCK_RAW));
  if (IS("stream-pair")) return send_to_name(half_of_pair(SOCK_STREAM));
  if (IS("pairs")) return half_of_pair(SOCK_STREAM) + half_of_pair(SOCK_SEQPACKET);
  if (IS("netlink")) return socket(AF_NETLINK, SOCK_RAW, number);
  if (IS("io-uring")) return syscall(SYS_io_uring_setup, 1, (long[16]){0});
#ifdef __x86_64__
  if (IS("x32")) return syscall(0x40000000 | SYS_socket, AF_INET, SOCK_DGRAM, 0);
  if (IS("i386")) {
    int fd;
    __asm__ volatile("int $0x80" : "=a"(fd) : "a"(359), "b"(AF_INET), "c"(SOCK_DGRAM), "d"(0));
    return fd < 0 ? (errno = -fd, -1) : send_to_port(fd, 0);
  }
#endif

  if (IS("environ")) return read(must(open_in_proc("environ")), &number, 1);
  if (IS("mem")) return open_in_proc("mem");
  if (IS("descriptor")) return open_in_proc("fd/0");
  if (IS("ptrace")) return ptrace(PTRACE_SEIZE, number, 0, 0);
  if (IS("take-descriptor"))
    return syscall(SYS_pidfd_getfd, must(syscall(SYS_pidfd_open, number, 0)), 0, 0);
  if (IS("read-memory")) {
    // Address 0 is not mapped, which the kernel says only to those who may look.
    struct iovec here = {&number, 1}, there = {0, 1};
    return process_vm_readv(number, &here, 1, &there, 1, 0) < 0 && errno != EFAULT ? -1 : 0;
  }
  if (IS("limit")) return prlimit(number, RLIMIT_CORE, &(struct rlimit){0, 0}, 0);
  if (IS("own-limit")) return setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  if (IS("kill")) return kill(number, SIGKILL);
  if (IS("kill-by-descriptor"))
    return syscall(SYS_pidfd_send_signal, must(syscall(SYS_pidfd_open, number, 0)), SIGKILL, 0, 0);

  // In the keyring of this process alone.
  if (IS("keyring")) return syscall(SYS_add_key, "user", "canary", "x", 1, -2);
  if (IS("make-memory")) return printf("%ld", must(shmget(IPC_PRIVATE, 1, 0600)));
  if (IS("attach-memory")) return shmat(number, 0, 0) == (void *)-1 ? -1 : 0;
  if (IS("remove-memory")) return shmctl(number, IPC_RMID, 0);

  // Its input is a terminal that the test has made.
  if (IS("type") || IS("type-high-bits")) {
    must(setsid());
    must(ioctl(0, TIOCSCTTY, 0));
    return syscall(SYS_ioctl, 0, IS("type") ? TIOCSTI : 1L << 32 | TIOCSTI, "x");
  }
  exit(255);
}

int main(int count, char **words) {
  if (count < 2) return 255;
  target = count > 2 ? words[2] : "";
  must(attempt(words[1]));
  return 0;
}

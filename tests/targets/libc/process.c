/* The environment, options, signals, jumps, exit handlers and system calls. */
#include "driver.h"

#include <assert.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <time.h>

int __posix_getopt(int, char *const *, const char *);
int __open_2(const char *, int);
int __open64_2(const char *, int);
ssize_t __read_chk(int, void *, size_t, size_t);
void __longjmp_chk(jmp_buf, int);
void __stack_chk_fail(void);

static void note_string(const char *label, const char *string) {
    char copy[48] = "(none)";
    if (string) strncpy(copy, string, sizeof copy);
    note_bytes(label, copy, sizeof copy);
}

CASE(environment) {
    static char entries[][8] = {"A=put", "AB=", "B"};
    char name[3], value[4];
    random_string(name, sizeof name, "AAB=");
    random_string(value, sizeof value, "xy=");
    if (round_number % 3 == 0) NOTE(setenv(name, value, vary_below(2)));
    if (round_number % 3 == 1) NOTE(putenv(entries[below(COUNT(entries))]));
    if (round_number % 6 == 2) NOTE(unsetenv(name));
    note_errno();
    random_string(name, sizeof name, "AB");
    note_string("found", EACH(getenv, secure_getenv)(name));
    for (char **entry = environ; *entry; entry++) note_string("entry", *entry);
    note_string("locale", setlocale(LC_ALL, PICK(const char *, NULL, "", "C", "POSIX")));
}

CASE(messages) {
    char label[3];
    if (!round_number) dup2(1, 2);
    random_string(label, sizeof label, "ab");
    note_string("message", strerror(PICK(int, 0, -1, 300, below(134))));
    errno = below(134);
    perror(below(4) ? label : NULL);
    SURVIVE(assert(vary(below(2))));
    note_string("name", program_invocation_short_name);
}

CASE(getopt) {
    static const char *const words[] = {"-a", "-ab", "-bx", "-b", "-c", "-cy",
                                        "-z", "--",  "-",   "x",  "y",  "-:"};
    char texts[6][4] = {"me"}, *arguments[7] = {texts[0]};
    int count = 1 + below(6), option = 0;
    for (int i = 1; i < count; i++) arguments[i] = strcpy(texts[i], words[below(COUNT(words))]);
    vary_bytes(texts[1 + below(5)], 2);
    if (!round_number) dup2(1, 2);
    const char *letters = PICK(const char *, "ab:c::", ":ab:c::", "+ab:", "-ab:");
    optind = 0;
    opterr = below(2);
    while ((option = EACH(getopt, __posix_getopt, getopt)(count, arguments, letters)) != -1) {
        NOTE(option);
        NOTE(optind);
        NOTE_PLACE(optarg, texts);
        if (option == '?' || option == ':') NOTE(optopt);
    }
    NOTE(optind);
    for (int i = 0; i < count; i++) NOTE_PLACE(arguments[i], texts);
}

static int is_blocked(int number) {
    sigset_t set;
    sigprocmask(SIG_BLOCK, NULL, &set);
    return sigismember(&set, number);
}

static void on_user_signal(int number) {
    NOTE(number);
    NOTE(is_blocked(number));
}

CASE(signals) {
    struct sigaction action = {.sa_handler = on_user_signal, .sa_flags = PICK(int, 0, SA_NODEFER)}, old;
    sigset_t set;
    NOTE(EACH(signal, __sysv_signal)(SIGUSR1, on_user_signal) == on_user_signal);
    NOTE(raise(SIGUSR1));
    NOTE(signal(PICK(int, 0, SIGKILL, 32, 65), SIG_IGN) == SIG_ERR);
    note_errno();
    NOTE(sigfillset(&action.sa_mask));
    NOTE(sigdelset(&action.sa_mask, SIGUSR2));
    NOTE(sigaction(SIGUSR2, &action, &old));
    NOTE(old.sa_flags & SA_NODEFER);
#if !defined __x86_64__ && !defined __i386__ /* QEMU leaves these two in, unlike Linux */
    sigdelset(&old.sa_mask, SIGKILL);
    sigdelset(&old.sa_mask, SIGSTOP);
#endif
    note_bytes("mask", &old.sa_mask, 8);
    NOTE(sigemptyset(&set));
    NOTE(sigaddset(&set, PICK(int, SIGUSR2, SIGUSR2, SIGINT, 0, 33)));
    NOTE(sigprocmask(SIG_BLOCK, &set, NULL));
    NOTE(kill(getpid(), SIGUSR2));
    NOTE(sigprocmask(SIG_UNBLOCK, &set, NULL));
    NOTE(alarm(100));
    NOTE(alarm(0));
    SURVIVE(EACH(abort, __stack_chk_fail)());
}

CASE(jumps) {
    static jmp_buf place;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    volatile int has_jumped = 0;
    int result = below(2) ? (setjmp)(place) : _setjmp(place);
    NOTE(result);
    if (!has_jumped++) {
        sigprocmask(SIG_BLOCK, &set, NULL);
        EACH(longjmp, _longjmp, siglongjmp, __longjmp_chk)(place, vary_below(4));
    }
    NOTE(is_blocked(SIGUSR1));
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static __thread int set_in_thread = 42, zero_in_thread;
static int has_destructors;

static void say_first(void) { puts("first handler"); }
static void say_status(int status, void *label) { printf("%s %d\n", (char *)label, status); }
__attribute__((destructor(200))) static void destruct_last(void) {
    if (has_destructors) puts("last destructor");
}
__attribute__((destructor(300))) static void destruct_first(void) {
    if (has_destructors) atexit(say_first), puts("first destructor");
}

CASE(exit_handlers) {
    NOTE(set_in_thread++ + zero_in_thread++);
    NOTE(below(2) ? atexit(say_first) : on_exit(say_status, "status"));
    has_destructors = 1;
}

CASE(descriptors) {
    char bytes[8] = "01234567", copy[16] = "................";
    struct stat status;
    struct stat64 wide_status;
    vary_bytes(bytes, sizeof bytes);
    NOTE(umask(022) & 0);
    NOTE(mkdir("folder", 0700));
    NOTE(chdir("folder"));
    int descriptor = creat("old", 0600);
    NOTE(writev(descriptor, (struct iovec[]){{bytes, 3}, {bytes + 3, 5}}, 2));
    NOTE(ftruncate(descriptor, 4 + below(4)));
    NOTE(fsync(descriptor));
    NOTE(close(descriptor));
    NOTE(rename("old", "new"));
    NOTE(chmod("new", 0640));
    NOTE(access("old", F_OK));
    note_errno();
    NOTE(readlink("new", copy, sizeof copy));
    note_errno();
    descriptor = below(4) ? EACH(open, open64, __open_2, __open64_2)("new", O_RDONLY)
                          : openat(AT_FDCWD, "new", O_RDONLY);
    NOTE(below(2) ? EACH(stat, lstat)("new", &status) : fstat(descriptor, &status));
    NOTE(below(2) ? EACH(stat64, lstat64)("new", &wide_status) : fstat64(descriptor, &wide_status));
    NOTE(status.st_mode), NOTE(status.st_size), NOTE(status.st_blksize), NOTE(wide_status.st_size);
    NOTE(status.st_mtime == wide_status.st_mtime && status.st_blocks == wide_status.st_blocks);
    NOTE(lseek64(descriptor, (int)below(4) - 1, SEEK_SET));
    NOTE(readv(descriptor, &(struct iovec){copy, 2}, 1));
    SURVIVE(NOTE(__read_chk(descriptor, copy + 2, vary_below(8), 5)));
    note_bytes("copy", copy, sizeof copy);
    NOTE(isatty(descriptor));
    NOTE(ioctl(descriptor, TIOCGWINSZ, copy));
    note_errno();
    NOTE(close(descriptor) | unlink("new") | chdir("..") | rmdir("folder"));
}

/* These differ from run to run, so only what always holds is noted. */
CASE(surroundings) {
    struct timespec now, nothing = {0};
    struct timeval day;
    struct utsname names;
    char bytes[4];
    NOTE(clock_gettime(CLOCK_REALTIME, &now));
    NOTE(gettimeofday(&day, NULL));
    NOTE(labs(time(NULL) - now.tv_sec) < 60 && labs(day.tv_sec - now.tv_sec) < 60);
    NOTE(clock() >= 0);
    NOTE(sleep(0) | usleep(1) | nanosleep(&nothing, NULL));
    NOTE(uname(&names));
    note_string("system", names.sysname);
    NOTE(getrandom(bytes, sizeof bytes, 0));
    NOTE(getuid() == geteuid() && getgid() == getegid() && getpid() != getppid());
    NOTE(munmap(mmap(NULL, getpagesize(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1));
}

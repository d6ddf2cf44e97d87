/* Prints what the kernel answers. Nothing printed depends on the host, its user or its file system.
 * Standard input is "hello, world\n", and the folder holds only "given", which is "0123456789". */
#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { PAGE = 4096 };

static long long show(const char *call, long long result) {
    printf("%s = %lld, errno %d\n", call, result, result == -1 ? errno : 0);
    return result;
}
#define SHOW(call) show(#call, (long long)(call))
#define SHOW_MAPPED(call) show(#call, (call) == MAP_FAILED ? -1 : 0)

/* QEMU answers a few calls itself, and not as Linux would. */
#if defined __x86_64__ || defined __i386__
#define IS_EMULATED 0
#else
#define IS_EMULATED 1
#endif

static void *volatile nowhere = (void *)8;

static void show_content(const char *path) {
    char text[64];
    int file = open(path, O_RDONLY);
    for (long i = 0, size = read(file, text, sizeof text); i < size; i++) printf("%02x", text[i]);
    puts("");
    close(file);
}

static void streams(void) {
    char text[16] = "", more[16] = "";
    struct iovec parts[] = {{text, 2}, {more, 0}, {more, 3}};
    struct stat status;
    int waiting = 0;
    SHOW(read(0, text, 0));
    SHOW(read(0, nowhere, 1));
    SHOW(read(0, text, 3));
    SHOW(readv(0, parts, 3));
    printf("%s %s\n", text, more);
    SHOW(ioctl(0, FIONREAD, &waiting));
    SHOW(waiting);
    SHOW(lseek(0, 0, SEEK_CUR));
    SHOW(pread(0, text, 1, 0));
    SHOW(read(0, text, sizeof text));
    SHOW(read(0, text, sizeof text));
    if (!IS_EMULATED) SHOW(read(0, nowhere, 1));
    SHOW(write(0, text, 1));
    SHOW(read(1, text, 1));
    SHOW(read(77, text, 1));
    SHOW(write(1, nowhere, 1));
    SHOW(writev(1, parts, 3));
    SHOW(isatty(1));
    SHOW(fstat(1, &status));
    SHOW(S_ISFIFO(status.st_mode));
    SHOW(fcntl(1, F_GETFL));
}

static void files(void) {
    char text[16] = "";
    struct stat status;
    int file = SHOW(open("given", O_RDWR));
    SHOW(read(file, text, 4));
    SHOW(write(file, "ab", 2));
    SHOW(lseek(file, -1, SEEK_END));
    SHOW(lseek(file, -20, SEEK_CUR));
    SHOW(lseek(file, 0, 9));
    SHOW(lseek(file, 14, SEEK_SET));
    SHOW(read(file, text, 4));
    SHOW(write(file, "z", 1));
    SHOW(pwrite(file, "Q", 1, 1));
    SHOW(pread(file, text, 3, 0));
    SHOW(pread(file, nowhere, 3, 0));
    SHOW(lseek(file, 0, SEEK_CUR));
    show_content("given");
    SHOW(ftruncate(file, 3));
    SHOW(ftruncate(file, 6));
    show_content("./given");
    SHOW(fstat(file, &status));
    SHOW(status.st_size);
    SHOW(status.st_nlink);
    SHOW(fsync(file));
    SHOW(fsync(1));

    umask(027);
    int made = SHOW(open("made", O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0666));
    SHOW(open("made", O_WRONLY | O_CREAT | O_EXCL, 0666));
    SHOW(write(made, "one", 3));
    SHOW(lseek(made, 0, SEEK_SET));
    SHOW(write(made, "two", 3));
    SHOW(read(made, text, 1));
    SHOW(fcntl(made, F_GETFL) & (O_ACCMODE | O_APPEND | O_CREAT));
    SHOW(stat("made", &status));
    SHOW(status.st_mode);
    SHOW(chmod("made", 0600));
    SHOW(access("made", X_OK));
    SHOW(access("made", R_OK | W_OK));
    SHOW(lseek(file, 1, SEEK_SET));
    SHOW(sendfile(made, file, NULL, 100));
    SHOW(fcntl(made, F_SETFL, 0));
    SHOW(sendfile(made, file, NULL, 2));
    SHOW(sendfile(1, file, NULL, 100));
    show_content("made");
    SHOW(unlink("given"));
    SHOW(pread(file, text, 8, 0));
    SHOW(open("given", O_RDONLY));
    SHOW(close(SHOW(creat("made", 0600))));
    show_content("made");
    SHOW(open("", O_RDONLY));
    SHOW(open(nowhere, O_RDONLY));
    SHOW(open("made/", O_RDONLY));
    SHOW(open("made/x", O_RDONLY));
    SHOW(open("made", O_RDONLY | O_DIRECTORY));
    SHOW(readlink("made", text, sizeof text));
    SHOW(read(SHOW(open("/dev/null", O_RDWR)), text, 4));
    SHOW(read(SHOW(open("/dev/zero", O_RDONLY)), text, 4));
    SHOW(text[3]);
    SHOW(read(SHOW(open("/proc/self/exe", O_RDONLY)), text, 4));
    SHOW(text[1]);
}

static void folders(void) {
    char name[300] = "";
    struct dirent **entries = NULL;
    SHOW(mkdir("a", 0755));
    SHOW(mkdir("a", 0755));
    SHOW(mkdir("a/b/", 0755));
    SHOW(mkdir("x/y", 0755));
    SHOW(rename("given", "a/b/../moved"));
    SHOW(rename("a", "a/b/c"));
    SHOW(rename("a/moved", "a/b"));
    SHOW(rename("given", "again"));
    int folder = SHOW(open("a", O_RDONLY | O_DIRECTORY));
    SHOW(read(folder, name, 1));
    SHOW(open("a", O_WRONLY));
    SHOW(read(SHOW(open("a/moved", O_PATH | O_TRUNC)), name, 1));
    SHOW(close(SHOW(openat(folder, "b//new", O_CREAT | O_WRONLY, 0600))));
    for (long i = 0, count = SHOW(scandir("a", &entries, NULL, alphasort)); i < count; i++)
        puts(entries[i]->d_name);
    SHOW(rmdir("a"));
    SHOW(rmdir("a/moved"));
    SHOW(unlink("a/b"));
    SHOW(chdir("a/moved"));
    SHOW(chdir("a/b"));
    SHOW(strcmp(strrchr(getcwd(name, sizeof name), '/'), "/b"));
    SHOW(unlink("new"));
    SHOW(fchdir(folder));
    SHOW(unlinkat(folder, "b", AT_REMOVEDIR));
    show_content("moved");
    memset(name, 'n', sizeof name - 1);
    SHOW(open(name, O_RDONLY));
}

static void descriptors(void) {
    char text[16] = "";
    int ends[2];
    SHOW(pipe2(ends, O_NONBLOCK));
    SHOW(read(ends[0], text, 1));
    SHOW(write(ends[1], "through", 7));
    int copy = SHOW(dup(ends[0]));
    SHOW(read(copy, text, 3));
    struct pollfd asked[] = {{ends[0], POLLIN}, {ends[1], POLLOUT}, {99, POLLIN}, {-1, POLLIN}};
    SHOW(poll(asked, 4, 0));
    for (int i = 0; i < 4; i++) SHOW(asked[i].revents);
    fd_set readable = {0};
    FD_SET(ends[0], &readable);
    FD_SET(ends[1], &readable);
    SHOW(select(20, &readable, NULL, NULL, &(struct timeval){1, 0}));
    SHOW(FD_ISSET(ends[0], &readable) - FD_ISSET(ends[1], &readable));
    SHOW(select(0, NULL, NULL, NULL, &(struct timeval){0, 10}));
    SHOW(setresgid(getgid(), -1, getegid()));
    SHOW(close(ends[1]));
    SHOW(close(ends[1]));
    SHOW(read(ends[0], text + 3, 10));
    SHOW(read(ends[0], text, 10));
    puts(text);
    SHOW(dup2(copy, copy));
    SHOW(dup2(50, 51));
    SHOW(fcntl(SHOW(fcntl(copy, F_DUPFD_CLOEXEC, 20)), F_GETFD));
    SHOW(fcntl(SHOW(dup3(copy, 30, 0)), F_GETFD));
    SHOW(pipe(ends));
    SHOW(close(ends[0]));
    signal(SIGPIPE, SIG_IGN);
    SHOW(write(ends[1], "x", 1));
    int saved = dup(1);
    dup2(open("given", O_WRONLY), 1);
    printf("hidden");
    dup2(saved, 1);
    show_content("given");
    signal(SIGPIPE, SIG_DFL);
    SHOW(write(ends[1], "x", 1));
}

static void memory(void) {
    int private = MAP_PRIVATE | MAP_ANONYMOUS, file = open("given", O_RDONLY);
    char *pages = mmap(NULL, 4 * PAGE, PROT_READ | PROT_WRITE, private, -1, 0);
    memset(pages, 7, 4 * PAGE);
    SHOW_MAPPED(mmap(NULL, 0, PROT_READ, private, -1, 0));
    SHOW_MAPPED(mmap(NULL, PAGE, PROT_READ, MAP_ANONYMOUS, -1, 0));
    SHOW_MAPPED(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, 77, 0));
    SHOW_MAPPED(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, 0, 0));
    SHOW_MAPPED(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, file, 0));
    SHOW_MAPPED(mmap(pages + 1, PAGE, PROT_READ, private | MAP_FIXED, -1, 0));
    if (!IS_EMULATED) SHOW_MAPPED(mmap(pages, PAGE, PROT_READ, private | MAP_FIXED_NOREPLACE, -1, 0));
    SHOW(mmap(pages, PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0) == pages);
    printf("%s %d\n", pages, pages[PAGE - 1]);
    SHOW(munmap(pages + 3 * PAGE, 1));
    SHOW(munmap(pages + 1, PAGE));
    if (!IS_EMULATED) SHOW(mprotect(pages + 3 * PAGE, PAGE, PROT_READ));
    SHOW(read(file, pages, 1));
    if (!IS_EMULATED) SHOW(read(file, pages + 3 * PAGE - 4, 10));
    SHOW(madvise(pages + PAGE, PAGE, MADV_DONTNEED));
    SHOW(pages[PAGE] + pages[2 * PAGE]);
    char *grown = mremap(pages + 2 * PAGE, PAGE, 64 * PAGE, MREMAP_MAYMOVE);
    SHOW(grown[0] + grown[63 * PAGE]);

    char *heap = (char *)syscall(SYS_brk, 0);
    SHOW((char *)syscall(SYS_brk, heap + 3 * PAGE) - heap);
    heap[2 * PAGE] = 1;
    SHOW((char *)syscall(SYS_brk, heap) - heap);
    SHOW((char *)syscall(SYS_brk, heap + 3 * PAGE) - heap);
    SHOW(heap[2 * PAGE]);
    SHOW((char *)syscall(SYS_brk, 1) - heap);
    SHOW(getauxval(AT_PAGESZ));
    SHOW(getrandom(grown, 20, 0));
}

static char own_stack[1 << 16];
static sigjmp_buf escape;

static void note(int number) {
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    char *here = (char *)&blocked;
    printf("signal %d, blocked %d %d, own stack %d, %f\n", number, sigismember(&blocked, number),
           sigismember(&blocked, SIGHUP), here > own_stack && here < own_stack + sizeof own_stack,
           number / 4.0);
}

static void leave(int number) { siglongjmp(escape, number); }

static void unprotect(int number, siginfo_t *info, void *context) {
#ifdef __powerpc__
    info->si_code = 0; /* QEMU says that the page is not mapped */
#endif
    printf("signal %d %d, code %d, offset %lu\n", number, info->si_signo, info->si_code,
           (unsigned long)info->si_addr % PAGE);
    mprotect((char *)info->si_addr - (unsigned long)info->si_addr % PAGE, PAGE, PROT_READ | PROT_WRITE);
}

#if defined __x86_64__
#define CONTEXT_ADDRESS gregs[REG_RIP]
#define INVALID "ud2"
#elif defined __i386__
#define CONTEXT_ADDRESS gregs[REG_EIP]
#define INVALID "ud2"
#elif defined __aarch64__
#define CONTEXT_ADDRESS pc
#define INVALID "udf 0"
#elif defined __powerpc__
#define CONTEXT_ADDRESS gp_regs[32]
#define INVALID ".long 0"
#elif defined __mips__
#define CONTEXT_ADDRESS pc
#define INVALID ".word 0xec000000"
#elif defined __s390x__
#define CONTEXT_ADDRESS psw.addr
#define INVALID ".short 0"
#endif

#ifdef INVALID
extern char after_invalid[];

static void step_over(int number, siginfo_t *info, void *context) {
    ((ucontext_t *)context)->uc_mcontext.CONTEXT_ADDRESS = (unsigned long)after_invalid;
}
#endif

static void signals(void) {
    struct sigaction action = {.sa_handler = note}, previous;
    sigset_t set;
    sigaddset(&action.sa_mask, SIGHUP);
    SHOW(sigaction(SIGKILL, &action, NULL));
    SHOW(sigaction(SIGUSR1, &action, NULL));
    SHOW(raise(SIGUSR1));
    SHOW(raise(SIGCHLD));
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    SHOW(sigprocmask(SIG_BLOCK, &set, NULL));
    SHOW(kill(getpid(), SIGUSR1));
    SHOW(sigpending(&set));
    SHOW(sigismember(&set, SIGUSR1));
    SHOW(sigprocmask(SIG_UNBLOCK, &set, NULL));
    SHOW(sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL));
    action.sa_flags = SA_ONSTACK | SA_NODEFER | SA_RESETHAND;
    SHOW(sigaction(SIGUSR2, &action, NULL));
    SHOW(raise(SIGUSR2));
    SHOW(sigaction(SIGUSR2, NULL, &previous));
    SHOW(previous.sa_handler == SIG_DFL);

    volatile int zero = 0;
    signal(SIGFPE, leave);
/* On MIPS, QEMU raises SIGTRAP, unlike Linux. On PowerPC the quotient is undefined. */
#if !defined __mips__ && !defined __powerpc__
    if (SHOW(sigsetjmp(escape, 1)) == 0) SHOW(7 / zero);
#endif
#if !IS_EMULATED
    signal(SIGTRAP, note);
    __asm__ volatile("int3");
#endif
#ifdef INVALID
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = step_over, .sa_flags = SA_SIGINFO}, NULL);
    __asm__ volatile(INVALID "; .globl after_invalid; after_invalid:");
#endif
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = unprotect, .sa_flags = SA_SIGINFO}, NULL);
    volatile char *page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[123] = 5;
    SHOW(page[123]);
    SHOW(alarm(100));
    SHOW(alarm(0));
    SHOW(nanosleep(&(struct timespec){0, 1000}, NULL));
    SHOW(nanosleep(&(struct timespec){0, -1}, NULL));
    abort();
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } topics[] = {{"streams", streams},         {"files", files},   {"folders", folders},
                  {"descriptors", descriptors}, {"memory", memory}, {"signals", signals}};
    setvbuf(stdout, NULL, _IONBF, 0);
    for (size_t i = 0; argc == 2 && i < sizeof topics / sizeof *topics; i++)
        if (strcmp(argv[1], topics[i].name) == 0) topics[i].run();
    return 0;
}

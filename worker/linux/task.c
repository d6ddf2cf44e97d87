/* The calls about the process itself and the machine that it runs on. */
#include "worker/linux/descriptor.h"
#include "worker/linux/process.h"

#include <string.h>
#include <xxhash.h>

static uint64_t random_word(uint64_t index) { return GUINT64_TO_LE(XXH64(NULL, 0, index)); }

/* C libraries make it of the first word of AT_RANDOM, and clear one of its first two bytes. */
bool process_spells_canary(const struct path *path, const struct arch *arch) {
    uint64_t word = random_word(0);
    const uint8_t *secret = (const uint8_t *)&word + arch->word_size / 4;
    unsigned size = arch->word_size - arch->word_size / 4;
    for (uint32_t first = 0; first + size <= path_variable_count(path); first++) {
        unsigned same = 0;
        while (same < size && path_model_byte(path, first + same) == secret[same]) same++;
        if (same == size) return true;
    }
    return false;
}

void task_randomise(struct machine *machine, uint64_t address, uint64_t size) {
    for (uint64_t at = 0; at < size; at += 8) {
        uint64_t word = random_word(task_edit(machine)->random_words++);
        access_write(machine, address + at, &word, MIN(size - at, 8));
    }
}

void task_give_randomness(struct machine *machine, uint64_t address, uint64_t size) {
    machine_assume(machine, "the kernel's random bytes are a fixed sequence");
    task_randomise(machine, address, size);
}

struct value system_getrandom(struct request *request) {
    enum { NO_BLOCK = 1, ALL_FLAGS = 7 };
    uint64_t address = request_word(request, 0), size = request_word(request, 1);
    unsigned flags = request_int(request, 2);
    request_require(request, flags <= ALL_FLAGS, EINVAL);
    uint64_t usable = request_extent(request, address, size, PERMIT_WRITE);
    request_require(request, usable || !size, EFAULT);
    /* glibc's malloc asks so, once, for the static key that marks its free blocks. */
    bool is_heap_key = !request->is_from_summary && size == request->word && flags == NO_BLOCK &&
                       address < request->kernel->addresses.mappings_end &&
                       !task_view(request->machine)->has_heap_key;
    if (is_heap_key) task_edit(request->machine)->has_heap_key = true;
    (is_heap_key ? task_randomise : task_give_randomness)(request->machine, address, usable);
    return value_of(usable);
}

struct value system_exit(struct request *request) {
    machine_exit(request->machine, value_extract(request->pool, request->arguments[0], 0, 8));
}

struct value system_gettid(struct request *request) {
    task_edit(request->machine)->is_raising = true;
    return value_of(TASK_PROCESS_ID);
}

struct value system_getpid(struct request *request) {
    if (task_view(request->machine)->is_raising)
        task_edit(request->machine)->is_raising = false;
    else
        machine_assume(request->machine, "the process's id is 4242");
    return value_of(TASK_PROCESS_ID);
}

struct value system_getppid(struct request *request) {
    machine_assume(request->machine, "the parent's id is 4241");
    return value_of(TASK_PROCESS_ID - 1);
}

struct value system_getuid(struct request *request) {
    machine_assume(request->machine, "the user and the group are 1000");
    return value_of(TASK_USER_ID);
}

struct value system_getgid(struct request *request) {
    return system_getuid(request);
}

struct value system_getgroups(struct request *request) {
    system_getuid(request);
    return value_of(0);
}

/* Of users and of groups alike. The guest has no privilege, so it can only stay what it is. */
static struct value set_identities(struct request *request, unsigned count) {
    system_getuid(request);
    for (unsigned i = 0; i < count; i++) {
        int identity = request_int(request, i);
        request_require(request, identity != -1 || count > 1, EINVAL);
        request_require(request, identity == -1 || identity == TASK_USER_ID, EPERM);
    }
    return value_of(0);
}

struct value system_setid(struct request *request) {
    return set_identities(request, 1);
}

struct value system_setreid(struct request *request) {
    return set_identities(request, 2);
}

struct value system_setresid(struct request *request) {
    return set_identities(request, 3);
}

/* Only other processes can tell these settings, since reading them back is not modelled. */
struct value system_prctl(struct request *request) {
    enum { SET_DUMPABLE = 4, SET_NAME = 15, GET_FP_MODE = 46 };
    int option = request_int(request, 0);
    request_require(request, option != GET_FP_MODE,
                    EINVAL); /* MIPS's loader asks, and takes this for mode 0 */
    if (option == SET_DUMPABLE)
        request_require(request, request_word(request, 1) <= 1, EINVAL);
    else if (option == SET_NAME)
        request_check(request, request_word(request, 1), 1, PERMIT_READ);
    else
        request_unmodelled(request, "option", option);
    return value_of(0);
}

struct value system_uname(struct request *request) {
    char fields[6][65] = {"Linux", "localhost", "6.1.0", "#1", "", "(none)"};
    g_strlcpy(fields[4], request->kernel->machine, sizeof fields[4]);
    request_write(request, request_word(request, 0), fields, sizeof fields);
    machine_assume(request->machine, "the system is Linux 6.1.0, named localhost");
    return value_of(0);
}

struct value system_sysinfo(struct request *request) {
    enum { TOTAL_WORD = 4, FREE_WORD = 5, PROCESSES_WORD = 10, UNIT_WORD = 13 };
    uint64_t address = request_word(request, 0);
    unsigned word = request->word;
    request_clear(request, address, word == 8 ? 112 : 64);
    request_store(request, address + TOTAL_WORD * word, word, TASK_MEMORY_BYTES / PAGE_BYTES);
    request_store(request, address + FREE_WORD * word, word, TASK_MEMORY_BYTES / PAGE_BYTES);
    request_store(request, address + PROCESSES_WORD * word, 2, 1);
    request_store(request, address + UNIT_WORD * word, 4, PAGE_BYTES);
    return value_of(0);
}

static struct value tell_limit(struct request *request, unsigned resource, uint64_t address, unsigned size) {
    enum { STACK = 3, CORE = 4, RESOURCE_COUNT = 16 };
    request_require(request, resource < RESOURCE_COUNT, EINVAL);
    uint64_t infinity = size == 4 && request->kernel->constants.limits_are_signed ? INT32_MAX : UINT64_MAX;
    uint64_t hard = resource == request->kernel->constants.descriptor_limit ? DESCRIPTOR_LIMIT : infinity;
    request_store(request, address, size, resource == STACK ? TASK_STACK_BYTES : resource == CORE ? 0 : hard);
    request_store(request, address + size, size, hard);
    return value_of(0);
}

struct value system_getrlimit(struct request *request) {
    unsigned resource = request_int(request, 0);
    return tell_limit(request, resource, request_word(request, 1), request->word);
}

static void require_self(struct request *request) {
    int process = request_int(request, 0);
    if (process && process != TASK_PROCESS_ID) request_unmodelled(request, "process", process);
}

struct value system_prlimit(struct request *request) {
    require_self(request);
    unsigned resource = request_int(request, 1);
    if (request_word(request, 2)) request_unmodelled(request, "a new limit for resource", resource);
    uint64_t address = request_word(request, 3);
    return address ? tell_limit(request, resource, address, 8) : value_of(0);
}

struct value system_sched_getaffinity(struct request *request) {
    require_self(request);
    uint32_t size = request_int(request, 1);
    request_require(request, size && size % request->word == 0, EINVAL);
    request_store(request, request_word(request, 2), request->word, 1);
    return value_of(request->word);
}

struct value system_sched_yield(struct request *request) {
    (void)request;
    return value_of(0);
}

struct value system_futex(struct request *request) {
    enum { WAIT = 0, WAKE = 1, WAIT_BITSET = 9, WAKE_BITSET = 10, OPERATION_MASK = 0x7f };
    int operation = request_int(request, 1) & OPERATION_MASK;
    if (operation == WAKE || operation == WAKE_BITSET) return value_of(0);
    if (operation != WAIT && operation != WAIT_BITSET) request_unmodelled(request, "operation", operation);
    uint32_t present = request_load(request, request_word(request, 0), 4);
    request_require(request, present == (uint32_t)request_int(request, 2), EAGAIN);
    machine_fail(request->machine, "the guest waits on a futex, and threads are not modelled");
}

/* What these two register matters only to other threads. */
struct value system_set_tid_address(struct request *request) {
    (void)request;
    return value_of(TASK_PROCESS_ID);
}

struct value system_set_robust_list(struct request *request) {
    request_require(request, request_word(request, 1) == 3 * request->word, EINVAL);
    return value_of(0);
}

/* As a kernel that was built without it. */
struct value system_rseq(struct request *request) {
    request_refuse(request, ENOSYS);
}

struct value system_arch_prctl(struct request *request) {
    enum { SET_GS = 0x1001, SET_FS, GET_FS, GET_GS, UNMERGED_CET_STATUS = 0x3001 };
    struct machine *machine = request->machine;
    int code = request_int(request, 0);
    request_require(request, code != UNMERGED_CET_STATUS && request->word == 8, EINVAL);
    if (code < SET_GS || code > GET_GS) request_unmodelled(request, "code", code);
    unsigned slot = arch_slot(machine->arch, code == SET_FS || code == GET_FS ? "fs_base" : "gs_base");
    uint64_t address = request_word(request, 1);
    if (code >= GET_FS) {
        request_store(request, address, 8, machine_concretize(machine, machine->registers[slot]));
    } else {
        request_require(request, address < request->kernel->addresses.stack_end, EPERM);
        machine->registers[slot] = value_of(address);
    }
    return value_of(0);
}

/* There is one entry, and the C library loads its selector at once. */
struct value system_set_thread_area(struct request *request) {
    enum { ENTRY = 12 };
    struct machine *machine = request->machine;
    uint64_t address = request_word(request, 0);
    uint32_t entry = request_load(request, address, 4);
    bool is_first = entry == UINT32_MAX && value_is(machine->registers[machine->arch->thread_pointer], 0);
    if (!is_first && entry != ENTRY) request_unmodelled(request, "a second entry, numbered", entry);
    request_store(request, address, 4, ENTRY);
    machine->registers[machine->arch->thread_pointer] = value_of(request_load(request, address + 4, 4));
    return value_of(0);
}

struct value system_set_tls(struct request *request) {
    request->machine->registers[request->machine->arch->thread_pointer] = value_of(request_word(request, 0));
    return value_of(0);
}

struct value system_ptrace(struct request *request) {
    enum { TRACE_ME = 0 };
    uint64_t action = request_word(request, 0);
    if (action != TRACE_ME) request_unmodelled(request, "request", action);
    request_require(request, !task_view(request->machine)->is_traced, EPERM);
    task_edit(request->machine)->is_traced = true;
    return value_of(0);
}

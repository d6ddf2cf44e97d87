/* Time passes only when the guest sleeps, and by a millisecond whenever it looks. */
#include "worker/linux/signal.h"

#define LONGEST_SLEEP (TASK_SECOND << 30)
enum { TICK = 1000000, LAST_CLOCK = 11 };

bool task_sleep(struct machine *machine, uint64_t nanoseconds) {
    struct task task = *task_view(machine);
    if (task.alarm && task.alarm - task.nanoseconds <= nanoseconds) {
        task_edit(machine)->nanoseconds = task.alarm;
        task_edit(machine)->alarm = 0;
        if (signal_send(machine, SIGNAL_ALARM)) return false;
    }
    if (nanoseconds >= LONGEST_SLEEP) machine_fail(machine, "the guest waits for ever");
    task_edit(machine)->nanoseconds = task.nanoseconds + nanoseconds;
    return true;
}

static uint64_t clock_origin(struct request *request, int clock) {
    enum { REAL = 0, REAL_COARSE = 5, REAL_ALARM = 8, ATOMIC = 11 };
    if (clock < 0) request_unmodelled(request, "clock", (uint32_t)clock);
    request_require(request, clock <= LAST_CLOCK, EINVAL);
    bool tells_date = clock == REAL || clock == REAL_COARSE || clock == REAL_ALARM || clock == ATOMIC;
    return tells_date ? TASK_START_SECONDS * TASK_SECOND : 0;
}

static uint64_t look(struct request *request, int clock) {
    uint64_t origin = clock_origin(request, clock);
    machine_assume(request->machine,
                   "the clock starts at 2023-11-14 22:13:20 UTC, and gains 1 ms at each look");
    task_sleep(request->machine, TICK);
    return origin + task_view(request->machine)->nanoseconds;
}

/* Seconds, and then their fraction in units of `unit` nanoseconds. */
static struct value store_time(struct request *request, uint64_t address, unsigned size, uint64_t time,
                               uint64_t unit) {
    request_store(request, address, size, time / TASK_SECOND);
    request_store(request, address + size, size, time % TASK_SECOND / unit);
    return value_of(0);
}

struct value system_time(struct request *request) {
    uint64_t address = request_word(request, 0), seconds = look(request, 0) / TASK_SECOND;
    if (address) request_store(request, address, request->word, seconds);
    return value_of(seconds);
}

struct value system_gettimeofday(struct request *request) {
    uint64_t address = request_word(request, 0), zone = request_word(request, 1);
    if (zone) request_clear(request, zone, 8);
    return address ? store_time(request, address, request->word, look(request, 0), 1000) : value_of(0);
}

static struct value tell_time(struct request *request, unsigned size) {
    uint64_t address = request_word(request, 1);
    return store_time(request, address, size, look(request, request_int(request, 0)), 1);
}

struct value system_clock_gettime(struct request *request) {
    return tell_time(request, request->word);
}

struct value system_clock_gettime64(struct request *request) {
    return tell_time(request, 8);
}

struct value system_clock_getres(struct request *request) {
    clock_origin(request, request_int(request, 0));
    uint64_t address = request_word(request, 1);
    return address ? store_time(request, address, request->word, 1, 1) : value_of(0);
}

/* The argument after the time is where what is left of it goes. */
static struct value sleep_for(struct request *request, unsigned argument, unsigned size, uint64_t already) {
    struct machine *machine = request->machine;
    uint64_t address = request_word(request, argument);
    int64_t seconds = bits_signed(request_load(request, address, size), size * 8);
    uint64_t fraction = request_load(request, address + size, size) & bits_mask(request->word * 8);
    request_require(request, seconds >= 0 && fraction < TASK_SECOND, EINVAL);
    uint64_t wanted = MIN((uint64_t)seconds, UINT32_MAX) * TASK_SECOND + fraction;
    wanted -= MIN(wanted, already);
    uint64_t end = task_view(machine)->nanoseconds + wanted;
    if (task_sleep(machine, wanted)) return value_of(0);
    uint64_t rest = already ? 0 : request_word(request, argument + 1);
    if (rest) store_time(request, rest, size, end - task_view(machine)->nanoseconds, 1);
    request_refuse(request, EINTR);
}

struct value system_nanosleep(struct request *request) {
    return sleep_for(request, 0, request->word, 0);
}

static struct value sleep_by_clock(struct request *request, unsigned size) {
    enum { ABSOLUTE = 1 };
    uint64_t origin = clock_origin(request, request_int(request, 0));
    bool is_absolute = request_int(request, 1) & ABSOLUTE;
    return sleep_for(request, 2, size, is_absolute ? origin + task_view(request->machine)->nanoseconds : 0);
}

struct value system_clock_nanosleep(struct request *request) {
    return sleep_by_clock(request, request->word);
}

struct value system_clock_nanosleep64(struct request *request) {
    return sleep_by_clock(request, 8);
}

/* Returns what was left of the alarm before. */
static uint64_t set_alarm(struct machine *machine, uint64_t nanoseconds) {
    struct task *task = task_edit(machine);
    uint64_t left = task->alarm ? task->alarm - task->nanoseconds : 0;
    task->alarm = nanoseconds ? task->nanoseconds + nanoseconds : 0;
    return left;
}

struct value system_alarm(struct request *request) {
    uint64_t left = set_alarm(request->machine, (uint32_t)request_int(request, 0) * TASK_SECOND);
    return value_of(left ? MAX((left + TASK_SECOND / 2) / TASK_SECOND, 1) : 0);
}

struct value system_setitimer(struct request *request) {
    enum { MICROSECOND = 1000 };
    unsigned word = request->word;
    int timer = request_int(request, 0);
    uint64_t wanted = request_word(request, 1), previous = request_word(request, 2), times[4];
    for (unsigned i = 0; i < G_N_ELEMENTS(times); i++)
        times[i] = request_load(request, wanted + i * word, word);
    if (timer || times[0] || times[1])
        request_unmodelled(request, "processor time or an interval, for timer", timer);
    request_require(request, times[2] <= INT32_MAX && times[3] < TASK_SECOND / MICROSECOND, EINVAL);
    uint64_t left = set_alarm(request->machine, times[2] * TASK_SECOND + times[3] * MICROSECOND);
    if (!previous) return value_of(0);
    request_clear(request, previous, 2 * word);
    return store_time(request, previous + 2 * word, word, left, MICROSECOND);
}

struct value system_pause(struct request *request) {
    task_sleep(request->machine, UINT64_MAX);
    request_refuse(request, EINTR);
}

/* Uses stdio, the heap and floats as ordinary programs do, and prints all its results. Summaries cover its
 * imports. */
#include <ctype.h>
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct item {
    char *name;
    long long weight;
    double price;
};

static __thread int calls = 40;
static jmp_buf escape;

static void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    calls++;
}

static int by_price(const void *left, const void *right) {
    const struct item *a = left, *b = right;
    return (a->price > b->price) - (a->price < b->price);
}

static void on_signal(int number) { say("signal %d\n", number); }
static void at_end(void) { say("%d calls\n", calls); }
static __attribute__((noinline)) void leave(void) { longjmp(escape, -3); }

static void calculate(const struct item *item) {
    double root = item->price;
    for (int i = 0; i < 6; i++) root = (root + item->price / root) / 2;
    float share = (float)item->weight / 7.0f;
    say("%-6s %c %lld %.3f %d %llx %g %e\n", item->name, toupper(*item->name), item->weight, item->price,
        (int)(-item->price * 100), (unsigned long long)(root * 1e15), share, root);
    printf("%d %f %lld %f %f %f %f %d %f %d %u\n", 1, root, item->weight / 3, 0.5, 1.5, 2.5, 3.5, -2, 4.5, -3,
           (unsigned)share);
}

int main(void) {
    struct item *items = NULL, item;
    size_t count = 0;
    char name[16];
    atexit(at_end);
    while (scanf("%15s %lld %lf", name, &item.weight, &item.price) == 3) {
        item.name = strdup(name);
        items = realloc(items, ++count * sizeof *items);
        items[count - 1] = item;
    }
    qsort(items, count, sizeof *items, by_price);
    for (size_t i = 0; i < count; i++) calculate(&items[i]);

    FILE *file = fopen("list", "w+");
    for (size_t i = 0; i < count; i++) fprintf(file, "%s\n", items[i].name), free(items[i].name);
    free(items);
    rewind(file);
    struct stat status;
    fstat(fileno(file), &status);
    say("%ld bytes from %s", (long)status.st_size, fgets(name, sizeof name, file));
    long long number = strtoll("-99999999999999999999", NULL, 10);
    say("%lld %s %ld\n", number, strerror(errno), (long)getchar());

    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    int jumped = setjmp(escape);
    if (!jumped) leave();
    return -jumped;
}

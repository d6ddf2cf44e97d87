#include "client/cli/progress.h"

#include "client/cli/status.h"
#include "client/cli/text.h"

#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

bool progress_is_wanted(void) { return isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0; }

static size_t terminal_width(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

static void measure_rate(struct progress *progress, uint64_t paths, double seconds) {
    double interval = seconds - progress->seconds;
    if (progress->is_drawn && interval > 0) {
        double latest = ((double)paths - (double)progress->paths) / interval;
        progress->rate += (latest - progress->rate) * (progress->rate > 0 ? MIN(interval, 1) : 1);
    }
    progress->seconds = seconds;
    progress->paths = paths;
}

void progress_draw(struct progress *progress, const Pb__JobStatus *status, double seconds) {
    measure_rate(progress, status->paths, seconds);
    unsigned whole = (unsigned)seconds;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%u:%02u:%02u  ", whole / 3600, whole / 60 % 60, whole % 60);
    if (status->phase != PB__PHASE__PHASE_RUNNING)
        g_string_append_printf(line, "%s  ", status_phase_name(status->phase));
    g_string_append_printf(line, "%" PRIu64 " paths  %.0f/s  %" PRIu64 " blocks  solver %.0f%%  ",
                           status->paths, progress->rate, status->blocks, 100 * status_solver_share(status));
    g_autofree char *stashes = status_list_stashes(status), *ascii = g_strescape(stashes, NULL);
    g_string_append(line, ascii);
    /* A line that wraps cannot be erased. */
    fprintf(stderr, ERASE_LINE "%.*s", (int)terminal_width() - 1, line->str);
    progress->is_drawn = true;
}

void progress_erase(struct progress *progress) {
    if (progress->is_drawn) fputs(ERASE_LINE, stderr);
    progress->is_drawn = false;
}

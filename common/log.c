#include "common/log.h"

void log_line(const struct log *log, const char *format, ...) {
    if (!log->write) return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    log->write(log->context, line);
}

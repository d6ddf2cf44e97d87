#include "client/cli/http/routes.h"

#include "client/cli/http/api.h"
#include "client/cli/http/metrics.h"
#include "client/cli/http/page.h"
#include "client/cli/http/token.h"
#include "client/cli/json.h"
#include "client/lib/quantity.h"

#include <string.h>

#define UNREADY_AFTER (10 * G_TIME_SPAN_SECOND)
#define UNHEALTHY_AFTER (120 * G_TIME_SPAN_SECOND)

#define TEXT_TYPE "text/plain; charset=utf-8"
#define JSON_TYPE "application/json"

struct request {
    struct question question; /* first, so that it leads back here; its path is NULL until it is asked */
    struct MHD_Connection *connection;
    unsigned status;
    char *body;
};

/* Consumes `response`. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
                               struct MHD_Response *response) {
    static const char *const headers[][2] = {
        {"Content-Security-Policy",
         "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
         "connect-src 'self'; base-uri 'none'; form-action 'none'; "
         "frame-ancestors 'none'; require-trusted-types-for 'script'"},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "no-referrer"},
        {"Cache-Control", "no-store"},
    };
    if (!response) return MHD_NO;
    MHD_add_response_header(response, "Content-Type", type);
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    if (status == MHD_HTTP_UNAUTHORIZED) MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED) MHD_add_response_header(response, "Allow", "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static struct MHD_Response *copy_of(const void *data, size_t size) {
    return MHD_create_response_from_buffer(size, (void *)data, MHD_RESPMEM_MUST_COPY);
}

static enum MHD_Result respond_text(struct MHD_Connection *connection, unsigned status, const char *text) {
    return respond(connection, status, TEXT_TYPE, copy_of(text, strlen(text)));
}

static char *format_error(const char *message) {
    return format_json(json_pack("{so}", "error", to_json_text(message)));
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *message) {
    g_autofree char *body = format_error(message);
    return respond(connection, status, JSON_TYPE, copy_of(body, strlen(body)));
}

/* On the clerk's thread, so that a long answer is not formatted on the one that serves probes. */
static void resume(struct question *question) {
    struct request *request = (struct request *)question;
    g_autoptr(GError) error = question->error;
    request->body = error ? format_error(error->message) : format_json(question->answer);
    request->status = !error                                              ? MHD_HTTP_OK
                      : g_error_matches(error, WARREN_ERROR, ERROR_INPUT) ? MHD_HTTP_NOT_FOUND
                                                                          : MHD_HTTP_SERVICE_UNAVAILABLE;
    MHD_resume_connection(request->connection);
}

static enum MHD_Result ask(struct routes *routes, struct request *request, const char *path) {
    struct MHD_Connection *connection = request->connection;
    if (!token_is_borne(routes->token,
                        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization")))
        return refuse(connection, MHD_HTTP_UNAUTHORIZED, "this needs the header Authorization: Bearer TOKEN");
    const char *limit = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "limit");
    if (limit && !quantity_parse_count(&request->question.limit, limit, 1, INT64_MAX, NULL))
        return refuse(connection, MHD_HTTP_BAD_REQUEST, "limit must be a whole number from 1");
    routes->last_question = g_get_monotonic_time();
    request->question.path = g_strdup(path);
    request->question.on_answer = resume;
    MHD_suspend_connection(connection);
    clerk_ask(routes->clerk, &request->question);
    return MHD_YES;
}

static enum MHD_Result report_health(struct MHD_Connection *connection, bool is_well) {
    return is_well
               ? respond_text(connection, MHD_HTTP_OK, "ok\n")
               : respond_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "the coordinator is not answering\n");
}

static enum MHD_Result route(struct routes *routes, struct request *request, const char *url) {
    struct MHD_Connection *connection = request->connection;
    struct page_file file;
    if (g_str_has_prefix(url, API_PREFIX)) return ask(routes, request, url + strlen(API_PREFIX));
    if (page_find(&file, url))
        return respond(connection, MHD_HTTP_OK, file.type,
                       MHD_create_response_from_buffer(file.size, (void *)file.data, MHD_RESPMEM_PERSISTENT));

    int64_t overdue = clerk_overdue(routes->clerk);
    g_autoptr(GBytes) metrics = overdue < UNREADY_AFTER ? clerk_metrics(routes->clerk) : NULL;
    if (g_str_equal(url, "/healthz")) return report_health(connection, overdue < UNHEALTHY_AFTER);
    if (g_str_equal(url, "/readyz")) return report_health(connection, metrics != NULL);
    if (!g_str_equal(url, "/metrics")) return respond_text(connection, MHD_HTTP_NOT_FOUND, "not found\n");
    if (!metrics) return report_health(connection, false);
    return respond(connection, MHD_HTTP_OK, METRICS_TYPE,
                   copy_of(g_bytes_get_data(metrics, NULL), g_bytes_get_size(metrics)));
}

static bool has_body(struct MHD_Connection *connection) {
    const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
    return (length && !g_str_equal(length, "0")) ||
           MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Transfer-Encoding");
}

/* The first call comes with the headers. An answer to it closes the connection, with any body unread. */
enum MHD_Result routes_handle(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version G_GNUC_UNUSED,
                              const char *upload G_GNUC_UNUSED, size_t *upload_size G_GNUC_UNUSED,
                              void **slot) {
    struct request *request = *slot;
    if (request && request->body)
        return respond(connection, request->status, JSON_TYPE, copy_of(request->body, strlen(request->body)));
    if (request) return route(context, request, url);
    if (!g_str_equal(method, "GET") && !g_str_equal(method, "HEAD"))
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "nothing can be changed over HTTP");
    if (has_body(connection)) return refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE, "a request has no body");
    *slot = request = g_new0(struct request, 1);
    request->connection = connection;
    return MHD_YES;
}

void routes_finish(void *context G_GNUC_UNUSED, struct MHD_Connection *connection G_GNUC_UNUSED, void **slot,
                   enum MHD_RequestTerminationCode cause G_GNUC_UNUSED) {
    struct request *request = g_steal_pointer(slot);
    if (!request) return;
    g_free(request->question.path);
    g_free(request->body);
    g_free(request);
}

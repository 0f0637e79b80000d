#include "monitor/server.h"

#include <stdio.h>

#include "base/number.h"
#include "base/text.h"

bool parse_listen_address(const char *text, struct listen_address *address, struct error *error) {
    const char *colon = strrchr(text, ':'), *host = text;
    size_t length = colon ? (size_t)(colon - text) : 0;
    bool has_brackets = length >= 2 && host[0] == '[' && host[length - 1] == ']';
    host += has_brackets;
    length -= has_brackets ? 2 : 0;
    int64_t port;
    if (!parse_integer(colon ? colon + 1 : text, &port) || port < 0 || port > UINT16_MAX ||
        length >= sizeof address->host || (!has_brackets && memchr(host, ':', length)))
        return error_usage(
            error,
            "--listen takes [HOST]:PORT, such as :9400, 0.0.0.0:9400 or [::1]:9400, not '%s'",
            text);
    snprintf(address->host, sizeof address->host, "%.*s", length ? (int)length : -1,
             length ? host : "127.0.0.1");
    snprintf(address->port, sizeof address->port, "%u", (uint16_t)port);
    return true;
}

#ifdef MICROHTTPD_LIBRARY

#include <dlfcn.h>
#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <signal.h>
#include <unistd.h>

#include "base/memory.h"
#include "live/sample.h"
#include "live/threads.h"
#include "monitor/exposition.h"
#include "render/terminal.h"

enum { KEPT_CONNECTIONS = 128, IDLE_TIMEOUT_S = 10 };

// It brings a TLS library with it, which would slow the start of every verb if it were linked.
#define HTTP_FUNCTIONS(X)                                                                          \
    X(start_daemon)                                                                                \
    X(get_connection_info)                                                                         \
    X(stop_daemon)                                                                                 \
    X(create_response_from_buffer)                                                                 \
    X(add_response_header)                                                                         \
    X(queue_response)                                                                              \
    X(destroy_response)

#define HTTP_MEMBER(name) __typeof__(MHD_##name) *name;
static struct { HTTP_FUNCTIONS(HTTP_MEMBER) } http;

#if MHD_VERSION >= 0x00097002
typedef enum MHD_Result http_result;
#else
typedef int http_result;
#endif

struct server {
    const struct gpuscope *scope;
    struct MHD_Daemon *daemon;
    bool has_dcgm_names;
    // The longest idle comes first. Only the daemon's thread uses them.
    struct MHD_Connection *connections[KEPT_CONNECTIONS];
    size_t connection_count;
    pthread_mutex_t lock;
    struct gpuscope_sample *newest; // with the XIDs of the last sample that had any
};

static bool forget_connection(struct server *server, const struct MHD_Connection *connection) {
    size_t kept = 0, count = server->connection_count;
    for (size_t i = 0; i < count; i++)
        if (server->connections[i] != connection)
            server->connections[kept++] = server->connections[i];
    server->connection_count = kept;
    return kept < count;
}

// At its limit the daemon accepts nobody, so the longest idle connection makes way before then.
static void track_connection(void *context, struct MHD_Connection *connection,
                             __attribute__((unused)) void **own,
                             enum MHD_ConnectionNotificationCode event) {
    struct server *server = context;
    if (event != MHD_CONNECTION_NOTIFY_STARTED) {
        forget_connection(server, connection);
        return;
    }
    if (server->connection_count == KEPT_CONNECTIONS) {
        struct MHD_Connection *oldest = server->connections[0];
        shutdown(http.get_connection_info(oldest, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
                 SHUT_RDWR);
        forget_connection(server, oldest);
    }
    server->connections[server->connection_count++] = connection;
}

static bool load_http(struct error *error) {
    void *library = dlopen(MICROHTTPD_LIBRARY, RTLD_LAZY);
    bool found = library != NULL;
#define LOOK_UP(name)                                                                              \
    found = found && (http.name = (__typeof__(http.name))dlsym(library, "MHD_" #name));
    HTTP_FUNCTIONS(LOOK_UP)
    return found || error_set(error, "--listen needs libmicrohttpd: %s", dlerror());
}

static unsigned compose(struct server *server, const char *url, const char *method,
                        struct text *body) {
    if (!equals(method, "GET") && !equals(method, "HEAD")) {
        text_add(body, "Only GET and HEAD are served.\n");
        return MHD_HTTP_METHOD_NOT_ALLOWED;
    }
    if (!equals(url, "/metrics")) {
        text_add(body, "gpuscope's metrics are at /metrics.\n");
        return equals(url, "/") ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND;
    }
    HOLD(&server->lock);
    add_exposition(body, server->scope, server->newest);
    if (server->has_dcgm_names)
        add_dcgm_exposition(body, server->scope, server->newest);
    return MHD_HTTP_OK;
}

static http_result answer(void *context, struct MHD_Connection *connection, const char *url,
                          const char *method, __attribute__((unused)) const char *version,
                          __attribute__((unused)) const char *upload,
                          __attribute__((unused)) size_t *upload_size,
                          __attribute__((unused)) void **request) {
    SCOPED(text_free) struct text body = {0};
    struct server *server = context;
    if (forget_connection(server, connection))
        server->connections[server->connection_count++] = connection;
    unsigned status = compose(server, url, method, &body);
    struct MHD_Response *response =
        http.create_response_from_buffer(body.length, body.bytes, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    http.add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    http.add_response_header(response, "Allow", "GET, HEAD");
    http_result result = http.queue_response(connection, status, response);
    http.destroy_response(response);
    return result;
}

static int listen_at(const struct addrinfo *place) {
    int listener = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1;
    if (listener < 0 || (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                         bind(listener, place->ai_addr, place->ai_addrlen) == 0 &&
                         listen(listener, SOMAXCONN) == 0))
        return listener;
    int failure = errno;
    close(listener);
    errno = failure;
    return -1;
}

static int open_listener(const struct listen_address *address, struct error *error) {
    const struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *places;
    int listener = -1, status = getaddrinfo(address->host, address->port, &hints, &places);
    if (status != 0) {
        error_set(error, "cannot listen on %s: %s", address->host, gai_strerror(status));
        return -1;
    }
    for (const struct addrinfo *place = places; listener < 0 && place; place = place->ai_next)
        listener = listen_at(place);
    if (listener < 0)
        error_system(error, "cannot listen on %s:%s", address->host, address->port);
    freeaddrinfo(places);
    return listener;
}

// Port 0 has become a free one by now.
static void announce(int listener) {
    struct sockaddr_storage bound = {0};
    socklen_t length = sizeof bound;
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (getsockname(listener, (struct sockaddr *)&bound, &length) != 0 ||
        getnameinfo((struct sockaddr *)&bound, length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return;
    bool is_v6 = bound.ss_family == AF_INET6;
    OWNED char *message = format_string("serving http://%s%s%s:%s/metrics", is_v6 ? "[" : "", host,
                                        is_v6 ? "]" : "", port);
    print_message(NULL, message);
}

struct server *server_start(const struct listen_address *address, bool has_dcgm_names,
                            struct gpuscope *scope, struct error *error) {
    int listener = load_http(error) ? open_listener(address, error) : -1;
    if (listener < 0)
        return NULL;
    size_t count = gpuscope_device_count(scope);
    struct server *server = NEW(struct server, 1);
    *server = (struct server){scope, .has_dcgm_names = has_dcgm_names,
                              .newest = NEW(struct gpuscope_sample, count)};
    pthread_mutex_init(&server->lock, NULL);
    if (gpuscope_read(scope, server->newest, sizeof *server->newest, count) >= 0) {
        sigset_t all, earlier; // signals are for the main thread
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &earlier);
        server->daemon = http.start_daemon(
            MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, answer, server, MHD_OPTION_LISTEN_SOCKET,
            listener, MHD_OPTION_CONNECTION_LIMIT, 2U * KEPT_CONNECTIONS,
            MHD_OPTION_NOTIFY_CONNECTION, track_connection, server, MHD_OPTION_CONNECTION_TIMEOUT,
            (unsigned)IDLE_TIMEOUT_S, MHD_OPTION_END);
        pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    }
    if (server->daemon) {
        announce(listener);
        return server;
    }
    error_set(error, "cannot start the HTTP server");
    server_stop(server);
    return NULL;
}

void server_update(struct server *server, const struct gpuscope_sample *const *samples,
                   size_t count) {
    HOLD(&server->lock);
    for (size_t i = 0; i < count; i++) {
        struct gpuscope_sample sample = *samples[i];
        if (xid_count(sample.xids) == 0)
            xids_add_all(sample.xids, server->newest[i].xids);
        server->newest[i] = sample;
    }
}

void server_stop(struct server *server) {
    if (!server)
        return;
    if (server->daemon)
        http.stop_daemon(server->daemon);
    pthread_mutex_destroy(&server->lock);
    free(server->newest);
    free(server);
}

#else

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct server *server_start(const struct listen_address *address, bool has_dcgm_names,
                            struct gpuscope *scope, struct error *error) {
    error_set(error, "this gpuscope was built without libmicrohttpd, which --listen needs; install "
                     "libmicrohttpd-dev and build it again");
    return NULL;
}

void server_update(struct server *server, const struct gpuscope_sample *const *samples,
                   size_t count) {
}

void server_stop(struct server *server) {
}

#endif

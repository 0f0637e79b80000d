// The HTTP endpoint that Prometheus scrapes. A scrape gets the newest samples, and never waits for
// a driver.
#pragma once

#include "base/error.h"
#include "gpuscope.h"

struct listen_address {
    char host[256], port[8];
};

// "[HOST]:PORT", or a port alone. Without a host it is the loopback. Fails with a usage error.
bool parse_listen_address(const char *text, struct listen_address *address, struct error *error);

struct server;

// NULL on failure. Says on standard error where it listens.
struct server *server_start(const struct listen_address *address, bool has_dcgm_names,
                            struct gpuscope *scope, struct error *error);
void server_update(struct server *server, const struct gpuscope_sample *const *samples,
                   size_t count);
// Takes NULL.
void server_stop(struct server *server);

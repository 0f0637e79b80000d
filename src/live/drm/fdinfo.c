#include "live/drm/fdinfo.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

// Of the ways to count a region, the later is the better.
enum { ALLOCATED, OLD_RESIDENT, RESIDENT, MEASURE_COUNT };

struct memory_use {
    int64_t own[MEASURE_COUNT], system[MEASURE_COUNT];
};

static const char *after(const char *key, const char *prefix) {
    return starts_with(key, prefix) ? key + strlen(prefix) : NULL;
}

static struct engine_use *engine_named(struct drm_client *client, const char *name) {
    for (size_t i = 0; i < client->engine_count; i++)
        if (equals(client->engines[i].name, name))
            return &client->engines[i];
    if (client->engine_count == MOST_ENGINES)
        return NULL;
    struct engine_use *engine = &client->engines[client->engine_count++];
    *engine = (struct engine_use){.elapsed = UNKNOWN, .capacity = 1};
    snprintf(engine->name, sizeof engine->name, "%s", name);
    return engine;
}

static bool take_engine(struct drm_client *client, const char *key, int64_t value) {
    const char *capacity = after(key, "engine-capacity-"), *elapsed = after(key, "total-cycles-");
    const char *busy = starts_with(key, "cycles-") ? after(key, "cycles-") : after(key, "engine-");
    const char *name = capacity ? capacity : elapsed ? elapsed : busy;
    struct engine_use *engine = name ? engine_named(client, name) : NULL;
    if (engine && capacity)
        engine->capacity = max_i64(value, 1);
    else if (engine)
        *(elapsed ? &engine->elapsed : &engine->busy) = value;
    return name != NULL;
}

static void take_memory(struct memory_use *use, const char *key, int64_t value, const char *unit) {
    static const char *const prefixes[MEASURE_COUNT] = {"total-", "memory-", "resident-"};
    int shift = strstr(unit, "KiB") ? 10 : strstr(unit, "MiB") ? 20 : strstr(unit, "GiB") ? 30 : 0;
    for (int measure = 0; measure < MEASURE_COUNT && value <= INT64_MAX >> shift; measure++) {
        const char *region = after(key, prefixes[measure]);
        if (!region)
            continue;
        bool is_own = starts_with(region, "vram") || starts_with(region, "local");
        int64_t *total = is_own ? &use->own[measure] : &use->system[measure];
        *total = add_capped(max_i64(*total, 0), value << shift);
    }
}

static int64_t best_measure(const int64_t *measures) {
    int64_t best = UNKNOWN;
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        best = measures[measure] == UNKNOWN ? best : measures[measure];
    return best;
}

bool parse_fdinfo(char *text, struct drm_client *client) {
    struct memory_use use = {{UNKNOWN, UNKNOWN, UNKNOWN}, {UNKNOWN, UNKNOWN, UNKNOWN}};
    *client = (struct drm_client){.id = UNKNOWN};
    for (char *line; (line = strsep(&text, "\n"));) {
        char *value = strchr(line, ':'), *unit;
        const char *key = after(line, "drm-");
        if (!key || !value)
            continue;
        *value++ = '\0';
        value += strspn(value, " \t");
        int64_t number = strtoll(value, &unit, 10);
        if (equals(key, "pdev"))
            snprintf(client->pci_address, sizeof client->pci_address, "%s", value);
        else if (unit == value || number < 0)
            continue;
        else if (equals(key, "client-id"))
            client->id = number;
        else if (!take_engine(client, key, number))
            take_memory(&use, key, number, unit);
    }
    int64_t own = best_measure(use.own), system = best_measure(use.system);
    client->memory_bytes = own == UNKNOWN ? system : own;
    client->all_memory_bytes = own == UNKNOWN ? system : add_capped(own, max_i64(system, 0));
    return client->id != UNKNOWN;
}

// This process's log. It is a shared mapping of a file, so an append needs no system call, and is
// safe from a kill as soon as it returns. The child of a fork starts a log of its own.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#include "read/recorder_records.h"

#define EXPORTED __attribute__((visibility("default")))

struct log_kind {
    const char *name;     // starts the file's
    const char *variable; // holds the folder
    const char *magic;
    clockid_t clock;
    void (*start_afresh)(void); // called in the child of a fork, in a turn
};

// Reads the settings from the environment. False if nothing asks for a recording.
bool log_configure(const struct log_kind *kind);
// A number from the environment, or `fallback`.
int64_t log_setting(const char *name, int64_t fallback);
int64_t log_time(void);

enum window_state { WINDOW_AHEAD, WINDOW_OPEN, WINDOW_OVER };
enum window_state log_window(int64_t time);

// The functions below these two are called in a turn.
void log_take_turn(void);
void log_end_turn(void);

// Fills in the record's type and size, and appends it with `text`, which may be NULL. The first
// append creates the file. Returns the record's place in the file, or NULL once the log is full.
void *log_append(int type, struct log_record *record, size_t size, const char *text);
// The key by which records refer to some text, which is logged if need be. 0 for NULL.
uint64_t log_name(const char *text);

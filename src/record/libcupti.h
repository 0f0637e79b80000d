// The copies of libcupti on this machine, for a program that brings none.
#pragma once

#include "base/arena.h"
#include "base/vec.h"

// Adds their paths, the likeliest first. Each ends in its major version, as libcupti.so.13 does.
void find_libcupti(struct arena *arena, word_list *paths);

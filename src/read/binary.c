#include "read/binary.h"

#include <errno.h>
#include <libelf.h>

#include "base/memory.h"

void close_elf(Elf **elf) {
    elf_end(*elf);
}

// libelf does not write to a little-endian image, and others never get here.
Elf *open_elf(struct bytes file) {
    if (!bytes_start_with(file, ELFMAG) || bytes_number(file, EI_DATA, 1) != ELFDATA2LSB)
        return NULL;
    elf_version(EV_CURRENT);
    return elf_memory((char *)file.start, file.length);
}

bool unless_starved(bool done) {
    if (!done && errno == ENOMEM)
        out_of_memory();
    return done;
}

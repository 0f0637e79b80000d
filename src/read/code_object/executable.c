// ELF and Windows files: a code object's notes, and the sections where a program keeps its GPU
// code.
#include <gelf.h>

#include "read/code_object/code_object.h"

enum { NOTE_METADATA_V2 = 10, NOTE_METADATA = 32 };

bool is_code_object(struct bytes file) {
    return bytes_start_with(file, ELFMAG) &&
           bytes_number(file, offsetof(Elf64_Ehdr, e_machine), 2) == EM_AMDGPU;
}

static bool read_notes(struct profile *profile, Elf_Data *notes, bool *found, struct error *error) {
    GElf_Nhdr header;
    size_t owner_at, payload_at;
    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &header, &owner_at, &payload_at));) {
        struct bytes owner = {(const char *)notes->d_buf + owner_at, header.n_namesz};
        struct bytes payload = {(const char *)notes->d_buf + payload_at, header.n_descsz};
        if (header.n_type == NOTE_METADATA_V2 && bytes_start_with(owner, "AMD"))
            return error_set(error, "this is a version 2 code object, which gpuscope does not "
                                    "read; compile it with ROCm 4 or later");
        if (header.n_type != NOTE_METADATA || !bytes_start_with(owner, "AMDGPU"))
            continue;
        *found = true;
        if (!read_metadata_note(profile, payload, error))
            return false;
    }
    return true;
}

// An object that is not linked yet has only sections, and a stripped one only segments.
bool read_code_object(struct profile *profile, struct bytes file, struct error *error) {
    SCOPED(close_elf) Elf *elf = open_elf(file);
    bool found = false, done = true;
    for (Elf_Scn *section = NULL; done && elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            done = read_notes(profile, elf_getdata(section, NULL), &found, error);
    }
    GElf_Phdr segment;
    for (int i = 0; done && !found && elf && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_NOTE)
            continue;
        Elf_Data *notes =
            elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_NHDR);
        done = read_notes(profile, notes, &found, error);
    }
    return done && (found || error_set(error, "the code object has no metadata note; it may be "
                                              "cut off or damaged"));
}

static struct bytes find_elf_section(struct bytes file, const char *wanted) {
    SCOPED(close_elf) Elf *elf = open_elf(file);
    struct bytes found = {0};
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return found;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && equals(name, wanted) && header.sh_type != SHT_NOBITS)
            bytes_slice(file, header.sh_offset, header.sh_size, &found);
    }
    return found;
}

static struct bytes find_windows_section(struct bytes file, const char *wanted) {
    enum { HEADER_POINTER = 0x3C, SECTION_COUNT = 6, OPTIONAL_SIZE = 20, HEADER_BYTES = 24 };
    enum { RAW_SIZE = 16, RAW_OFFSET = 20, SECTION_BYTES = 40 };
    struct bytes found = {0}, header, section;
    uint64_t at = bytes_number(file, HEADER_POINTER, 4);
    if (!bytes_slice(file, at, HEADER_BYTES, &header) || !bytes_start_with(header, "PE"))
        return found;
    at += HEADER_BYTES + bytes_number(header, OPTIONAL_SIZE, 2);
    for (uint64_t left = bytes_number(header, SECTION_COUNT, 2);
         left > 0 && bytes_slice(file, at, SECTION_BYTES, &section); left--, at += SECTION_BYTES)
        if (memcmp(section.start, wanted, strlen(wanted)) == 0)
            bytes_slice(file, bytes_number(section, RAW_OFFSET, 4),
                        bytes_number(section, RAW_SIZE, 4), &found);
    return found;
}

// Windows keeps eight letters of a section's name. An object that is compiled for separate linking
// has its fatbin under another name.
struct embedded_code find_embedded_code(struct bytes file) {
    if (bytes_start_with(file, "MZ"))
        return (struct embedded_code){find_windows_section(file, ".hip_fat"),
                                      find_windows_section(file, ".nv_fatb")};
    struct bytes fatbins = find_elf_section(file, ".nv_fatbin");
    return (struct embedded_code){find_elf_section(file, ".hip_fatbin"),
                                  fatbins.length ? fatbins
                                                 : find_elf_section(file, "__nv_relfatbin")};
}

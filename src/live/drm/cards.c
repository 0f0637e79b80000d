#include "live/drm/cards.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

struct listed_card {
    char name[32], driver[32], pci_address[32], pci_id[16];
};

// Any other read would wake a GPU that sleeps.
static void check_awake(void *state, struct findings *found) {
    struct card *card = state;
    char text[16] = "";
    if (attribute_read(&card->runtime_status, text, sizeof text - 1) < 0 &&
        attribute_read(&card->identity, text, 1) < 0)
        found->sample.state = GPUSCOPE_STATE_LOST;
    else if (starts_with(text, "suspend"))
        found->sample.state = GPUSCOPE_STATE_ASLEEP;
}

void read_drm_processes(void *state, struct findings *found) {
    const struct card *card = state;
    drm_list_processes(card->search->shared, card->pci_address, card->shares_memory,
                       &found->processes);
}

void *card_new(struct search *search, const struct card_folders *folders, size_t size) {
    struct card *card = calloc(1, size);
    if (!card) {
        search_fail(search, "out of memory");
        return NULL;
    }
    card->search = search;
    memcpy(card->pci_address, folders->pci_address, sizeof card->pci_address);
    attribute_find(&card->runtime_status, folders->device, "power/runtime_status");
    attribute_find(&card->identity, folders->device, "uevent");
    return card;
}

void card_release(struct card *card) {
    attribute_free(&card->runtime_status);
    attribute_free(&card->identity);
}

bool find_labelled(struct attribute *attribute, const char *hwmon, const char *kind,
                   const char *label, const char *item) {
    enum { MOST_CHANNELS = 32 };
    for (int channel = 1; !attribute->path && *hwmon && channel <= MOST_CHANNELS; channel++) {
        char name[32], text[32];
        snprintf(name, sizeof name, "%s%d_label", kind, channel);
        if (read_small_file(hwmon, name, text, sizeof text) && equals(text, label))
            attribute_find(attribute, hwmon, "%s%d_%s", kind, channel, item);
    }
    return attribute->path != NULL;
}

// Connectors, such as card0-DP-1, are listed beside the cards.
static bool describe_card(const char *drm, const char *name, const struct card_kind *kind,
                          struct listed_card *card) {
    char path[64], uevent[1024];
    if (!starts_with(name, "card") || name[4 + strspn(name + 4, "0123456789")] ||
        snprintf(card->name, sizeof card->name, "%s", name) >= (int)sizeof card->name)
        return false;
    snprintf(path, sizeof path, "%s/device/uevent", card->name);
    read_small_file(drm, path, uevent, sizeof uevent);
    take_value(uevent, "DRIVER=", card->driver, sizeof card->driver);
    take_value(uevent, "PCI_SLOT_NAME=", card->pci_address, sizeof card->pci_address);
    take_value(uevent, "PCI_ID=", card->pci_id, sizeof card->pci_id);
    for (const char *const *driver = kind->drivers; *driver; driver++)
        if (equals(card->driver, *driver))
            return true;
    return false;
}

static void find_hwmon(struct card_folders *folders) {
    char path[PATH_MAX + 8];
    snprintf(path, sizeof path, "%s/hwmon", folders->device);
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && !folders->hwmon[0] && (entry = readdir(folder));)
        if (starts_with(entry->d_name, "hwmon") &&
            snprintf(folders->hwmon, PATH_MAX, "%s/%s", path, entry->d_name) >= PATH_MAX)
            folders->hwmon[0] = '\0';
    if (folder)
        closedir(folder);
}

// The system's list has a line for each maker, "1002  Name", over its devices, "\t7550  Name".
static bool look_up_name(const char *pci_id, char *name, size_t size) {
    FILE *list = fopen("/usr/share/misc/pci.ids", "re");
    list = list ? list : fopen("/usr/share/hwdata/pci.ids", "re");
    bool is_maker = false, found = false;
    for (char line[256]; list && !found && fgets(line, sizeof line, list);) {
        if (line[0] != '\t' && line[0] != '#')
            is_maker = strlen(pci_id) == 9 && strncasecmp(line, pci_id, 4) == 0;
        else if (is_maker && strlen(line) > 7 && strncasecmp(line + 1, pci_id + 5, 4) == 0)
            found = snprintf(name, size, "%s", line + 7) > 0;
    }
    if (list)
        fclose(list);
    return found;
}

static void add_card(struct search *search, const struct card_kind *kind, const char *drm,
                     const struct listed_card *listed, size_t number) {
    struct card_folders folders = {0};
    if (snprintf(folders.card, PATH_MAX, "%s/%s", drm, listed->name) >= PATH_MAX ||
        snprintf(folders.device, PATH_MAX, "%s/device", folders.card) >= PATH_MAX)
        return;
    find_hwmon(&folders);
    memcpy(folders.driver, listed->driver, sizeof listed->driver);
    memcpy(folders.pci_address, listed->pci_address, sizeof listed->pci_address);
    struct live_device device = {.state = card_new(search, &folders, kind->state_size),
                                 .gate = check_awake,
                                 .processes = read_drm_processes};
    if (!device.state)
        return;
    memcpy(device.driver, listed->driver, sizeof listed->driver);
    memcpy(device.pci_address, listed->pci_address, sizeof listed->pci_address);
    snprintf(device.id, sizeof device.id, "%s%zu", kind->id_prefix, number);
    kind->prepare(&folders, &device);
    if (!device.name[0] && !look_up_name(listed->pci_id, device.name, sizeof device.name))
        snprintf(device.name, sizeof device.name, "%s GPU %s", kind->caller, listed->pci_id);
    if (search_add(search, &device) && kind->add_instances)
        kind->add_instances(search, &folders, &device);
}

static int compare_cards(const void *a, const void *b) {
    const struct listed_card *one = a, *other = b;
    int order = strcmp(one->pci_address, other->pci_address);
    return order ? order : strverscmp(one->name, other->name);
}

void search_cards(struct search *search, const struct card_kind *kind) {
    char drm[PATH_MAX], cause[128];
    snprintf(drm, sizeof drm, "%s/class/drm", search->sysfs);
    DIR *folder = opendir(drm);
    if (!folder) {
        search_fail(search, "%s: %s", drm, strerror_r(errno, cause, sizeof cause));
        return;
    }
    struct listed_card cards[MOST_DEVICES_PER_VENDOR];
    size_t count = 0;
    for (const struct dirent *entry; count < COUNT_OF(cards) && (entry = readdir(folder));)
        count += describe_card(drm, entry->d_name, kind, &cards[count]);
    closedir(folder);
    qsort(cards, count, sizeof *cards, compare_cards);
    if (count == 0)
        search_fail(search, "%s has no such card", drm);
    else if (!(search->shared = drm_clients_new(search->procfs)))
        search_fail(search, "out of memory");
    for (size_t i = 0; search->shared && i < count; i++)
        add_card(search, kind, drm, &cards[i], i);
}

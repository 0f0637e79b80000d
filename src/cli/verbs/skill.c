#include <stdio.h>

#include "engine/verb.h"

extern const char skill_text[];

static bool run(const struct request *request, struct result *result, struct error *error) {
    (void)request, (void)error;
    fputs(skill_text, stdout);
    result->took_stdout = true;
    return true;
}

const struct verb skill_verb = {
    .name = "skill",
    .group = GROUP_SHARE,
    .brief = "a guide for coding agents, as SKILL.md",
    .description = "Prints which verb answers which question, what the warnings mean, and what not "
                   "to conclude. Save it where your agent looks for skills.",
    .examples = "gpuscope skill > SKILL.md",
    .flags = VERB_NO_CAPTURE | VERB_NO_TABLES,
    .run = run,
};

# What `gpuscope skill` and `gpuscope verbs` print.
embed_file(core skill_text skills/gpuscope/SKILL.md)
embed_file(core known_columns src/cli/columns.txt)
install(DIRECTORY skills DESTINATION ${CMAKE_INSTALL_DATADIR}/gpuscope)

# See src/cli/shell/confinement.h.
foreach(function open __open_2 fopen opendir scandir)
  target_link_options(core PUBLIC LINKER:--wrap=${function})
endforeach()

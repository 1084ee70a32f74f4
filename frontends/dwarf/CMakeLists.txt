target_sources(wjit_objects PRIVATE dwarf.c entries.c lines.c ranges.c scopes.c values.c)

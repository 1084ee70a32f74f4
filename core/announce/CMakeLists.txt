wjit_add_loadable(announce tools debug_info.c elf.c gdb.c jitdump.c outline.c table.c)
target_include_directories(announce PRIVATE ${PROJECT_SOURCE_DIR})
# Its records last as long as the process. Another JIT's symbols for gdb have the same names, and must not replace ours.
target_link_options(announce PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic)

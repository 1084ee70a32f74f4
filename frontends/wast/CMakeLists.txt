add_library(wjit_wast STATIC wast.c commands.c components.c modules.c threads.c values.c)
target_link_libraries(wjit_wast PUBLIC wjit_trace wjit_wave)

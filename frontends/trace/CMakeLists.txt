add_library(wjit_trace STATIC trace.c)
target_link_libraries(wjit_trace PUBLIC wjit_static)

# Only gcc's own wrappers are sure to index objects that wait for link-time optimization.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_AR AND CMAKE_C_COMPILER_RANLIB)
    set(CMAKE_AR ${CMAKE_C_COMPILER_AR})
    set(CMAKE_RANLIB ${CMAKE_C_COMPILER_RANLIB})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(optimizer STATIC ${sources})
target_include_directories(optimizer INTERFACE ..)
target_link_libraries(optimizer PUBLIC wjit_headers)
wjit_set_optimizer_options(optimizer)

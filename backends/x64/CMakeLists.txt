file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
wjit_add_loadable(x64 backends ${sources})
target_include_directories(x64 PRIVATE .)
target_include_directories(x64 SYSTEM PRIVATE ${ZYDIS_INCLUDE_DIR})
target_link_libraries(x64 PRIVATE ${CMAKE_DL_LIBS})

# Its small functions are spread over many files, and its speed is part of every run's. clang would need its own linker.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT CMAKE_BUILD_TYPE STREQUAL Debug)
    target_compile_options(x64 PRIVATE -flto=auto)
    target_link_options(x64 PRIVATE -flto=auto)
endif()

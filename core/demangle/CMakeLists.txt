if(NOT WJIT_HAS_LIBIBERTY)
    return()
endif()

wjit_add_loadable(demangle tools demangle.c)
target_include_directories(demangle PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(demangle SYSTEM PRIVATE ${DEMANGLE_INCLUDE_DIR})
target_link_libraries(demangle PRIVATE ${IBERTY_LIBRARY})
target_link_options(demangle PRIVATE LINKER:--exclude-libs,ALL)

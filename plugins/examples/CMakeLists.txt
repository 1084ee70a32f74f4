# Each example is a project of its own. Here they are built into examples/, where wjit looks only when told to.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
if(NOT TARGET wjit::headers)
    add_library(wjit::headers ALIAS wjit_headers)
endif()
add_subdirectory(coverage)
add_subdirectory(host-plugin)
add_subdirectory(mini-jit)
add_subdirectory(reference)

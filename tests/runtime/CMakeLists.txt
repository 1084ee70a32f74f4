# What the unit tests of the core need besides the product.
add_library(blank MODULE blank.c)
target_link_libraries(blank PRIVATE wjit_headers)
set_target_properties(blank PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/backends)

add_library(runtime_support STATIC routines.S support.c)
target_compile_definitions(runtime_support PRIVATE WJIT_BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(runtime_support PUBLIC wjit_static wjit_headers wjit_cmocka)
add_dependencies(runtime_support blank product reference)

foreach(name address_space api cache controller cost embedding exception float_mode heap host_stack lifetime limits
             loader native profile reference shortage signal tail_call wasi)
    target_link_libraries(${name}_test PRIVATE runtime_support)
endforeach()

foreach(name component fuel linking reuse streams threads wrapping)
    target_link_libraries(${name}_test PRIVATE runtime_support)
endforeach()

# The embedding example is a project of its own, but its source is kept working here too.
add_executable(embed ${PROJECT_SOURCE_DIR}/plugins/examples/embed/embed.c)
target_link_libraries(embed PRIVATE wjit_shared)
add_dependencies(embed product)

# Likewise the two other hosts.
add_executable(server ${PROJECT_SOURCE_DIR}/plugins/examples/server/server.c)
target_link_libraries(server PRIVATE wjit_shared pthread)
add_dependencies(server product)
add_executable(standard ${PROJECT_SOURCE_DIR}/plugins/examples/standard/standard.c)
target_link_libraries(standard PRIVATE wjit_wasm)
add_dependencies(standard product)

# What cli/test_languages.py loads into other languages' runtimes.
add_library(exercise SHARED exercise.c)
target_link_libraries(exercise PRIVATE wjit_shared)
set_target_properties(exercise PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests C_VISIBILITY_PRESET default)
add_dependencies(exercise product)

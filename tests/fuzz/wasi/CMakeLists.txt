add_executable(fuzz-wasi arguments.c guest.c main.c scratch.c streams.c)
target_include_directories(fuzz-wasi PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzz-wasi PRIVATE wjit_headers ${CMAKE_DL_LIBS})
target_compile_definitions(fuzz-wasi PRIVATE WJIT_WASI_PLUGIN="$<TARGET_FILE:wasi>")
add_dependencies(fuzz-wasi wasi)

wjit_add_test(fuzz/wasi fuzz-wasi --seed 1 --count 100 --require-reach)

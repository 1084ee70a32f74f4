# Reads the IR's text form, which libwjit only writes.
add_library(ir_parser STATIC parse.c)
target_link_libraries(ir_parser PUBLIC wjit_static wjit_headers m)

# Each NAME.ir is a test, run by bin/ir_check. docs/ir.md describes the format.
add_executable(ir_check case.c main.c match.c module.c)
target_include_directories(ir_check PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ir_check PRIVATE ir_parser)

file(GLOB cases CONFIGURE_DEPENDS *.ir)
foreach(case ${cases})
    get_filename_component(name ${case} NAME_WE)
    wjit_add_test(ir/${name} ir_check ${case})
endforeach()

# For real programs, which the repository does not hold: bin/ir_corpus MODULE...
add_executable(ir_corpus corpus.c)
target_include_directories(ir_corpus PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ir_corpus PRIVATE ir_parser)
wjit_add_test(ir/corpus ir_corpus --variants ${PROJECT_BINARY_DIR}/hello.wasm)

# Every test runs under ctest, with a label that names its folder: `ctest -L unit`.
if(NOT WJIT_TESTS)
    return()
endif()

# NAME is FOLDER/..., and PROGRAM may be a target. run-test.sh makes each skip show. The timeout is there to end a hang,
# and is long enough for a sanitizer build on a busy machine.
function(wjit_add_test name program)
    if(TARGET ${program})
        set(program $<TARGET_FILE:${program}>)
    endif()
    add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/run-test.sh ${name} ${program} ${ARGN})
    string(REGEX REPLACE "/.*" "" folder ${name})
    set_tests_properties(${name} PROPERTIES LABELS ${folder} TIMEOUT 600 SKIP_RETURN_CODE 77)
endfunction()

# In place of a test that this build cannot have.
function(wjit_skip_test name reason)
    wjit_add_test(${name} echo "skip: ${reason}")
endfunction()

# The example of the README, as a binary made by another tool than ours.
add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/hello.wasm
                   COMMAND ${WAT2WASM} --debug-names ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/hello.wat
                           -o ${PROJECT_BINARY_DIR}/hello.wasm
                   DEPENDS fixtures/hello.wat)
add_custom_target(hello_wasm ALL DEPENDS ${PROJECT_BINARY_DIR}/hello.wasm)
add_dependencies(product hello_wasm)

if(NOT WJIT_HAS_ZYDIS OR NOT ZYDIS_LIBRARY)
    set(assembler_test_lacks Zydis)
endif()
if(NOT WJIT_HAS_JANSSON)
    set(saved_profile_test_lacks Jansson)
endif()

# unit/NAME_test.c becomes the program bin/NAME_test. It lies beside bin/wjit, and so finds the same backends.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    if(${name}_lacks)
        wjit_skip_test(unit/${name} "wjit was built without ${${name}_lacks}")
        continue()
    endif()
    add_executable(${name} ${source})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_definitions(${name} PRIVATE WJIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               WJIT_BUILD_DIR="${PROJECT_BINARY_DIR}")
    target_link_libraries(${name} PRIVATE wjit_static wjit_headers wjit_cmocka m)
    wjit_add_test(unit/${name} ${name})
endforeach()

target_link_libraries(range_test PRIVATE optimizer)

# The assembler is hidden inside x64.so, so its test takes the sources. The linter has seen those already.
set(assembler ${PROJECT_SOURCE_DIR}/backends/x64/assembler)
add_library(x64_assembler STATIC ${assembler}/encode.c ${assembler}/link.c)
target_link_libraries(x64_assembler PUBLIC optimizer)
set_target_properties(x64_assembler PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
if(TARGET assembler_test)
    target_include_directories(assembler_test SYSTEM PRIVATE ${ZYDIS_INCLUDE_DIR})
    target_link_libraries(assembler_test PRIVATE x64_assembler ${ZYDIS_LIBRARY})
endif()
target_link_libraries(allocation_check_test PRIVATE optimizer)
target_link_libraries(operations_test PRIVATE optimizer)
target_compile_definitions(float_mode_test PRIVATE WJIT_HAS_JANSSON=${WJIT_HAS_JANSSON})
target_link_libraries(ir_test PRIVATE ir_parser)
target_link_libraries(translate_test PRIVATE ir_parser)

file(GLOB cli_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(source ${cli_tests})
    get_filename_component(name ${source} NAME_WE)
    wjit_add_test(cli/${name} ${PYTHON} -B -m unittest --verbose ${name})
    set_tests_properties(cli/${name} PROPERTIES WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli
                                                ENVIRONMENT WJIT_BUILD_DIR=${PROJECT_BINARY_DIR})
endforeach()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
    get_filename_component(folder ${suite} DIRECTORY)
    add_subdirectory(${folder})
endforeach()

# Each NAME.ir is a test, run by bin/ir_check. docs/ir.md describes the format.
add_executable(ir_check case.c main.c match.c module.c)
target_include_directories(ir_check PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ir_check PRIVATE wjit_static wjit_headers m)

file(GLOB cases CONFIGURE_DEPENDS *.ir)
foreach(case ${cases})
    get_filename_component(name ${case} NAME_WE)
    add_test(NAME ir/${name} COMMAND ir_check ${case})
    set_tests_properties(ir/${name} PROPERTIES LABELS ir TIMEOUT ${WJIT_TEST_TIMEOUT})
endforeach()

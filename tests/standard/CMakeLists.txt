# The tests of wasm.h are one program, which sees only that header and wjit's public ones. Its guests are text here.
set(guests)
foreach(name objects relay start)
    set(guest ${CMAKE_CURRENT_BINARY_DIR}/${name}.wasm)
    add_custom_command(OUTPUT ${guest} DEPENDS ${name}.wat
                       COMMAND ${WAT2WASM} --enable-exceptions ${CMAKE_CURRENT_SOURCE_DIR}/${name}.wat -o ${guest})
    list(APPEND guests ${guest})
endforeach()

add_executable(standard_test calls.c main.c objects.c types.c ${guests})
target_compile_definitions(standard_test PRIVATE GUESTS="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(standard_test PRIVATE wjit_wasm wjit_cmocka pthread)
add_dependencies(standard_test product)
wjit_add_test(standard/all standard_test)

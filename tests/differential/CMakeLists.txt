# Backends for tests alone. They lie outside lib/wjit, where wjit would find them.
function(add_wrapping_backend name wrapped)
    add_library(${name} MODULE ${name}.c)
    target_link_libraries(${name} PRIVATE wjit_headers ${CMAKE_DL_LIBS})
    target_compile_definitions(${name} PRIVATE WRAPPED_BACKEND="${PROJECT_BINARY_DIR}/lib/wjit/backends/${wrapped}.so")
    set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
add_wrapping_backend(scrambler interp-probes)
add_wrapping_backend(saboteur interp)

add_executable(wjit-differential main.c compare.c state.c host.c script.c shrink.c print.c v8.c templates.c constants.c
                                 operations.c expressions.c statements.c loops.c later.c module.c imports.c accesses.c
                                 copies.c induction.c invariants.c phases.c handlers.c classes.c objects.c atomics.c)
target_link_libraries(wjit-differential PRIVATE wjit_static m)
target_compile_definitions(wjit-differential PRIVATE WJIT_REFERENCE_BACKEND="${PROJECT_BINARY_DIR}/examples/reference.so"
                                                     WJIT_SCRAMBLER_BACKEND="$<TARGET_FILE:scrambler>")
add_dependencies(wjit-differential scrambler reference product)

wjit_add_test(differential/quick wjit-differential --count 500)
wjit_add_test(differential/fuel wjit-differential --fuel --seed 501 --count 150 --sample 4)
wjit_add_test(differential/gc wjit-differential --gc --seed 701 --count 150 --sample 5)
wjit_add_test(differential/wabt wjit-differential --count 50 --ways reference,wabt)

include(CheckCCompilerFlag)

# Left to itself, gcc merges the ends of handlers, hoists their operands, and keeps the registers in vectors.
set(loop_options -fno-tree-vectorize)
foreach(option -fno-gcse -fno-crossjumping -fno-tree-tail-merge -fno-tree-pre -fno-code-hoisting -fno-var-tracking
               -fno-tree-sink -fno-slp-vectorize)
    string(MAKE_C_IDENTIFIER "WJIT_HAS${option}" supported)
    check_c_compiler_flag(${option} ${supported})
    if(${supported})
        list(APPEND loop_options ${option})
    endif()
endforeach()
set_source_files_properties(loop.c PROPERTIES COMPILE_OPTIONS "${loop_options}")
add_compile_options(-march=x86-64-v2 -fcf-protection=none)

add_library(interp_vector OBJECT vector.c)
target_link_libraries(interp_vector PRIVATE wjit_headers)

set(sources assemble.c backend.c driver.c loop.c moves.c operands.c select.c select_control.c select_memory.c
            select_numeric.c $<TARGET_OBJECTS:interp_vector>)
wjit_add_loadable(interp backends ${sources})
wjit_add_loadable(interp-probes backends ${sources})
target_compile_definitions(interp PRIVATE PROBES=0)
target_compile_definitions(interp-probes PRIVATE PROBES=1)

# loop.c explains why.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    set_source_files_properties(loop.c PROPERTIES COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O1>;-g1")
endif()
add_compile_options(-march=x86-64-v2 -fcf-protection=none)

add_library(interp_vector OBJECT vector.c)
target_link_libraries(interp_vector PRIVATE wjit_headers)

set(sources assemble.c backend.c driver.c loop.c moves.c select.c select_control.c select_memory.c
            select_numeric.c select_objects.c $<TARGET_OBJECTS:interp_vector>)
wjit_add_loadable(interp backends ${sources})
wjit_add_loadable(interp-probes backends ${sources})
target_compile_definitions(interp PRIVATE PROBES=0)
target_compile_definitions(interp-probes PRIVATE PROBES=1)

# The two may share threaded code only if they agree on what its words mean.
set(format_files routine.h registers.h steps.def fusions.def control_steps.h instance_steps.h object_steps.h value_steps.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${format_files})
foreach(name IN LISTS format_files)
    file(MD5 ${CMAKE_CURRENT_SOURCE_DIR}/${name} digest)
    string(MD5 format "${format}${digest}")
endforeach()
string(SUBSTRING ${format} 0 8 format)
set_source_files_properties(backend.c PROPERTIES COMPILE_DEFINITIONS ROUTINE_FORMAT=0x${format}U)

# The programs that `./dev bench` runs beside wjit.
add_executable(measure measure.c)
add_custom_target(bench_tools)
add_dependencies(bench_tools product measure)

add_executable(call_cost call_cost.c)
target_link_libraries(call_cost PRIVATE wjit_static)
add_dependencies(bench_tools call_cost)

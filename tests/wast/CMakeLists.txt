add_executable(wat-translate translate.c)
target_link_libraries(wat-translate PRIVATE wjit_static)

# Generated scripts are written when the tests run, so that they cost a plain build nothing.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(generated ${CMAKE_CURRENT_BINARY_DIR})
wjit_add_test(wast/operations/generate ${PYTHON} -B ${here}/operations.py
              ${PROJECT_SOURCE_DIR}/core/include/wjit/ops.def ${generated}/operations)
wjit_add_test(wast/shapes/generate ${PYTHON} -B ${here}/shapes.py ${generated}/shapes)
foreach(suite operations shapes)
    set_tests_properties(wast/${suite}/generate PROPERTIES FIXTURES_SETUP ${suite})
endforeach()

# Runs every suite with these flags.
function(add_way way)
    set(flags --verify ${ARGN})
    wjit_add_test(wast/official/${way} ${here}/official.sh $<TARGET_FILE:wjit> ${flags})
    wjit_add_test(wast/official-3.0/${way} ${here}/official-3.0.sh $<TARGET_FILE:wjit> ${flags})
    wjit_add_test(wast/components/${way} ${here}/components.sh $<TARGET_FILE:wjit> ${flags})
    wjit_add_test(wast/pitfalls/${way} wjit wast ${flags} ${here}/pitfalls)
    wjit_add_test(wast/threads/${way} wjit wast ${flags} ${here}/threads)
    foreach(suite operations shapes)
        wjit_add_test(wast/${suite}/${way} wjit wast ${flags} ${generated}/${suite})
        set_tests_properties(wast/${suite}/${way} PROPERTIES FIXTURES_REQUIRED ${suite})
    endforeach()
endfunction()

add_way(default)
add_way(tier0 --only tier0)
add_way(instrumented --only instrumented)
add_way(tier1 --only tier1)
add_way(eager --sync-compile --call-threshold 1 --osr-threshold 1)
add_way(recompiled --sync-compile --call-threshold 1 --osr-threshold 2 --recompile-threshold 30)
add_way(explicit-bounds --only tier1 --bounds explicit)
add_way(cpu-v2 --only tier1 --backend-option x64.cpu=v2)
add_way(few-registers --only tier1 --backend-option x64.registers=few)

foreach(tier tier0 tier1)
    wjit_add_test(wast/official-3.0/native-simd-${tier} ${here}/official-3.0.sh $<TARGET_FILE:wjit> --verify
                  --relaxed-simd native --only ${tier})
endforeach()

# A collection at every allocation, for the suites that allocate.
function(add_stressed_way way)
    set(flags --verify --gc-stress ${ARGN})
    wjit_add_test(wast/official-3.0/gc-stress-${way} ${here}/official-3.0.sh $<TARGET_FILE:wjit> ${flags})
    wjit_add_test(wast/pitfalls/gc-stress-${way} wjit wast ${flags} ${here}/pitfalls)
endfunction()

add_stressed_way(tier0 --only tier0)
add_stressed_way(tier1 --only tier1)
add_stressed_way(recompiled --sync-compile --call-threshold 1 --osr-threshold 2 --recompile-threshold 30)

# The example backends: the reference alone, and each of them in each of its tiers among the stock backends.
set(examples --backend-path ${PROJECT_BINARY_DIR}/examples)
set(eager --sync-compile --call-threshold 1 --osr-threshold 1)
add_way(reference ${examples} --only tier0 --tier0 reference)
foreach(tier tier0 instrumented tier1)
    add_way(reference-${tier} ${examples} ${eager} --${tier} reference)
endforeach()
add_way(mini-jit-tier0 ${examples} ${eager} --tier0 mini-jit)
# Without --verify, which makes an error of whatever Tier1 declines.
wjit_add_test(wast/official/mini-jit-tier1 ${here}/official.sh $<TARGET_FILE:wjit> ${examples} ${eager}
              --tier1 mini-jit)

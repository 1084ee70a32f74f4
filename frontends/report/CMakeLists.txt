if(WJIT_HAS_JANSSON)
    add_library(wjit_report STATIC analyze.c describe.c page.c record.c sampler.c)
else()
    add_library(wjit_report STATIC without_jansson.c)
endif()
target_link_libraries(wjit_report PUBLIC wjit_static)

# page.c embeds these files.
set(page_files page.html page.css page.js)
list(TRANSFORM page_files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_source_files_properties(page.c PROPERTIES OBJECT_DEPENDS "${page_files}"
                            COMPILE_DEFINITIONS WJIT_REPORT_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

add_library(wjit_report STATIC activities.c analyze.c lines.c names.c record.c sampler.c text.c)
if(WJIT_HAS_JANSSON)
    target_sources(wjit_report PRIVATE describe.c page.c)
else()
    target_sources(wjit_report PRIVATE without_jansson.c)
endif()
target_link_libraries(wjit_report PUBLIC wjit_trace wjit_static)

# page.c embeds these files.
set(page_files page.html page.css parts.js overview.js flame.js panel.js table.js)
list(TRANSFORM page_files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/page/)
set_source_files_properties(page.c PROPERTIES OBJECT_DEPENDS "${page_files}"
                            COMPILE_DEFINITIONS WJIT_PAGE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/page")

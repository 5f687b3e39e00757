# NVRTC compiles kernels at run time from text inside the library, so nothing is read from disk.

# Adds to `target` a generated source that holds the kernel templates and the operations' headers.
function(ndcuda_embed_sources target)
  file(GLOB files CONFIGURE_DEPENDS LIST_DIRECTORIES false
    "${PROJECT_SOURCE_DIR}/kernels/*"
    "${PROJECT_SOURCE_DIR}/include/ndcuda/detail/ops/*")
  list(FILTER files EXCLUDE REGEX "/\\.[^/]*$|~$") # tool settings and editor backups

  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/write_embedded_sources.cmake")
  set(manifest "${PROJECT_BINARY_DIR}/generated/embedded_sources.txt")
  set(output "${PROJECT_BINARY_DIR}/generated/embedded_sources.cpp")

  # The manifest is rewritten only when the set of files changes, which makes removals count too.
  file(CONFIGURE OUTPUT "${manifest}" CONTENT "@files@" @ONLY)
  add_custom_command(OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DMANIFEST=${manifest}"
            "-DOUTPUT=${output}" -P "${script}"
    DEPENDS ${files} "${manifest}" "${script}"
    COMMENT "Embedding kernel sources"
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()

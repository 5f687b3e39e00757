# The CUDA runtime and NVRTC.

# Defines ndcuda::cuda. Sets NDCUDA_CUDA_LIBRARY_DIR, NDCUDA_CUDA_MAJOR and NDCUDA_CUDA_FETCHED.
function(ndcuda_require_cuda)
  find_package(CUDAToolkit 12.8 QUIET)
  if(CUDAToolkit_FOUND AND CUDA_cudart_LIBRARY AND CUDA_nvrtc_LIBRARY)
    set(fetched FALSE)
    set(major ${CUDAToolkit_VERSION_MAJOR})
    set(includes ${CUDAToolkit_INCLUDE_DIRS})
    # Not CUDA::nvrtc: it links the driver, and host arrays must work without one.
    set(libraries "${CUDA_cudart_LIBRARY}" "${CUDA_nvrtc_LIBRARY}")
  else()
    # The oldest supported release, because it works with the most drivers.
    string(REPLACE x86_64 64 architecture "${CMAKE_SYSTEM_PROCESSOR}")
    ndcuda_conda_install(prefix cuda PACKAGES
      cuda-version=12.8 cuda-cudart-dev cuda-nvrtc-dev cuda-nvtx-dev
      cuda-crt-dev_linux-${architecture})
    if(prefix)
      file(GLOB root "${prefix}/targets/*-linux")
    endif()
    if(NOT prefix OR NOT root)
      ndcuda_missing("the CUDA Toolkit 12.8 or later (the runtime and NVRTC)"
        "Install it, name its folder with -DCUDAToolkit_ROOT, or install micromamba so that it "
        "can come from conda-forge.")
    endif()
    set(fetched TRUE)
    set(major 12)
    set(includes "${root}/include")
    set(libraries "${root}/lib/libcudart.so" "${root}/lib/libnvrtc.so")
  endif()

  list(GET libraries 0 runtime)
  cmake_path(GET runtime PARENT_PATH library_dir)
  message(STATUS "Using CUDA ${major} from ${library_dir}")
  add_library(ndcuda::cuda INTERFACE IMPORTED GLOBAL)
  target_include_directories(ndcuda::cuda INTERFACE ${includes})
  target_link_libraries(ndcuda::cuda INTERFACE ${libraries} ${CMAKE_DL_LIBS})

  set(NDCUDA_CUDA_LIBRARY_DIR "${library_dir}" PARENT_SCOPE)
  set(NDCUDA_CUDA_MAJOR ${major} PARENT_SCOPE)
  set(NDCUDA_CUDA_FETCHED ${fetched} PARENT_SCOPE)
endfunction()

# Defines ndcuda::cccl, for cuda::std::mdspan. CUDA 13 moved those headers into a subfolder.
function(ndcuda_require_cccl)
  if(TARGET ndcuda::cccl)
    return()
  endif()
  get_target_property(includes ndcuda::cuda INTERFACE_INCLUDE_DIRECTORIES)
  find_path(ndcuda_cccl cuda/std/mdspan PATHS ${includes} PATH_SUFFIXES cccl NO_DEFAULT_PATH NO_CACHE)
  if(NOT ndcuda_cccl)
    ndcuda_missing("the CUDA Toolkit's CCCL headers for its tests"
      "Install them, or configure with -DBUILD_TESTING=OFF.")
  endif()
  set(folders "${ndcuda_cccl}" ${includes})
  list(REMOVE_DUPLICATES folders)
  add_library(ndcuda::cccl INTERFACE IMPORTED GLOBAL)
  target_include_directories(ndcuda::cccl INTERFACE ${folders})
endfunction()

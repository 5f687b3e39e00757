ndcuda_add_component(fft CUDA::cufft)

ndcuda_add_component(linalg CUDA::cublas CUDA::cusolver)

// The kernel families. Those that take longest to plan come last.
NDCUDA_FAMILY(contiguous)
NDCUDA_FAMILY(strided)
NDCUDA_FAMILY(windows)
NDCUDA_FAMILY(tiled)
NDCUDA_FAMILY(reduction)
NDCUDA_FAMILY(scan)
NDCUDA_FAMILY(resident)
NDCUDA_FAMILY(bricks)

// The kernel families. Those that take longest to plan come last.
NDCUDA_FAMILY(contiguous)
NDCUDA_FAMILY(strided)
NDCUDA_FAMILY(lookups)
NDCUDA_FAMILY(gathers)
NDCUDA_FAMILY(windows)
NDCUDA_FAMILY(tiled)
NDCUDA_FAMILY(reduction)
NDCUDA_FAMILY(pairs)
NDCUDA_FAMILY(scan)
NDCUDA_FAMILY(resident)
NDCUDA_FAMILY(long_rows)
NDCUDA_FAMILY(bricks)

// These take over a job's last operation. Where one applies there is no choice, and so no price.
NDCUDA_EFFECT_FAMILY(bins)
NDCUDA_EFFECT_FAMILY(selection)

#undef NDCUDA_FAMILY
#undef NDCUDA_EFFECT_FAMILY

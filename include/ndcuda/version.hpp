// The version of these headers. The build takes the project's version from here.
#pragma once

/// Macros, so that `#if` can test them.
#define NDCUDA_VERSION_MAJOR 0
#define NDCUDA_VERSION_MINOR 1
#define NDCUDA_VERSION_PATCH 0

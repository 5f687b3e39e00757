# Included by ./dev sanitize-host, whose unoptimised build is half spent parsing these headers.
cmake_language(DEFER CALL target_precompile_headers ndcuda PRIVATE
  <algorithm> <array> <atomic> <complex> <functional> <map> <memory> <memory_resource> <mutex>
  <numeric> <shared_mutex> <span> <sstream> <string> <unordered_map> <vector>)

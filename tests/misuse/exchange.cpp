#include <ndcuda/npy.hpp>
#include <ndcuda/span.hpp>

namespace nd = ndcuda;

void misuse(nd::host_ndarray<nd::bfloat16, 1>& host, nd::device_ndarray<float, 1>& device) {
#if defined(CASE_save_bfloat16)  // expect: no bfloat16: save nd::cast<float>
  nd::dump_npy("a.npy", host);
#elif defined(CASE_span_of_device)     // expect: cannot reach device memory: use nd::to_vector
  nd::as_span(device);
#elif defined(CASE_span_of_temporary)  // expect: would outlive this temporary
  nd::as_span(nd::to_host(device));
#else
  nd::dump_npy("a.npy", device);
  nd::as_span(host);
#endif
}

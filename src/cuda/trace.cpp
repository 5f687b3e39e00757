#include "cuda/trace.hpp"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

namespace ndcuda::detail {
namespace {

nvtxDomainHandle_t trace_domain() noexcept {
  static nvtxDomainRegistration_st* const handle = nvtxDomainCreateA("ndcuda");
  return handle;
}

}  // namespace

trace_range::trace_range(const char* name) noexcept {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = name;
  nvtxDomainRangePushEx(trace_domain(), &attributes);
}

trace_range::~trace_range() { nvtxDomainRangePop(trace_domain()); }

}  // namespace ndcuda::detail

#else  // NVTX is an optional part of the toolkit.

ndcuda::detail::trace_range::trace_range(const char* /*name*/) noexcept {}
ndcuda::detail::trace_range::~trace_range() = default;

#endif

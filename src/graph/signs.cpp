// Conversions between signed numbers and uint64 that refuse to change a sign.
#include "base/fault_tags.hpp"
#include "graph/node.hpp"
#include "ndcuda/detail/operation.hpp"
#include "ndcuda/detail/ops/guards.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {

std::uint64_t checked_unsigned(sign_checker call, std::int64_t value) {
  const auto bits = static_cast<std::uint64_t>(value);
  if (value < 0) throw index_error(fault_message(bits, fault_tag(call, false)));
  return bits;
}

std::int64_t checked_signed(sign_checker call, std::uint64_t value) {
  const auto bits = static_cast<std::int64_t>(value);
  if (bits < 0) throw index_error(fault_message(value, fault_tag(call, true)));
  return bits;
}

// As a carried fault, it counts only where a `where` chooses the element.
node_ptr unsigned_node(sign_checker call, const node_ptr& value) {
  const std::uint64_t tag = fault_tag(call, false);
  const node_ptr fault = operation_node(operation_for<ops::fault_of, carried_fault, i64, i64, u64>,
                                        value, value, scalar_node(dtype::uint64, &tag, {}));
  return operation_node(operation_for<ops::report_fault, u64, u64, carried_fault, u64>,
                        converted_node<std::uint64_t, std::int64_t>(value), fault,
                        fault_record_node());
}

}  // namespace ndcuda::detail

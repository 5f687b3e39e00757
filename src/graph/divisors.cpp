#include "graph/divisors.hpp"

#include <bit>
#include <cstring>

#include "base/with_type.hpp"
#include "ndcuda/detail/operation.hpp"
#include "ndcuda/detail/ops/divisors.hpp"

namespace ndcuda::detail {
namespace {

template <class T>
node_ptr constant(T value) {
  return scalar_node(dtype_of<T>, &value, {});
}

template <class T>
node_ptr quotient_node(node_ptr dividend, T divisor) {
  __extension__ using u128 = unsigned __int128;
  constexpr int bits = 8 * sizeof(T);
  const auto raw = static_cast<unsigned_t<T>>(divisor);
  const bool is_negative = is_signed_integer<T> && raw >> (bits - 1) != 0;
  const unsigned_t<T> size = is_negative ? 0 - raw : raw;
  const int levels = static_cast<int>(std::bit_width(size - 1));
  const int shift = std::max(levels - 1, 0);
  const u128 scaled =
      is_signed_integer<T> ? u128{1} << (bits + shift) : ((u128{1} << levels) - size) << bits;
  const int extra = is_signed_integer<T> ? (is_negative ? -1 : 1) : std::min(levels, 1);
  node_ptr inputs[] = {std::move(dividend), constant(static_cast<T>(scaled / size + 1)),
                       constant<i32>(shift), constant<i32>(extra)};
  return operation_node(operation_for<ops::divide_by_scalar, T, T, T, i32, i32>, inputs);
}

template <class T>
node_ptr divided(bool wants_remainder, node_ptr dividend, const node& scalar) {
  T divisor = 0;
  with_kernel_type(scalar.type, [&]<class Given>(Given given) {
    if constexpr (is_integer<Given>) {
      std::memcpy(&given, scalar.value.data(), sizeof(given));
      divisor = convert<T>(given);
    }
  });
  if (divisor == 0) return nullptr;
  with_kernel_type(dividend->type, [&]<class Given>(Given /*only its type*/) {
    if constexpr (is_integer<Given> && !is_same<Given, T>)
      dividend = operation_node(operation_for<ops::cast, T, Given>, std::move(dividend));
  });
  node_ptr quotient = quotient_node(dividend, divisor);
  if (!wants_remainder) return quotient;
  return operation_node(operation_for<ops::subtract, T, T, T>, std::move(dividend),
                        operation_node(operation_for<ops::multiply, T, T, T>, std::move(quotient),
                                       constant(divisor)));
}

}  // namespace

node_ptr divided_by_scalar(const operation& op, const node_ptr& dividend, const node& divisor) {
  const bool is_number = divisor.what == node::kind::scalar && divisor.shape().empty();
  if (!is_number || op.custom != nullptr) return nullptr;
  const std::string_view name = op.name;
  const bool wants_remainder = name == ops::modulo::name;
  if (!wants_remainder && name != ops::divide::name) return nullptr;
  return with_type_among<i32, u32, i64, u64>(op.result, [&]<class T>(T /*only its type*/) {
    return divided<T>(wants_remainder, dividend, divisor);
  });
}

}  // namespace ndcuda::detail

// xtensor's notation, {{ 1.,  2.}}, and its settings for the program and for a stream.
#pragma once

#include <atomic>
#include <functional>
#include <ostream>
#include <string>

#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {

/// `Name` only tells the options apart.
template <class Name, int Initial>
class print_option {
 public:
  print_option(int value) : value_(value) {}

  /// Its place in a stream, where 0 means that it is not set.
  static int id() {
    static const int place = std::ios_base::xalloc();
    return place;
  }

  friend std::ostream& operator<<(std::ostream& out, print_option option) {
    out.iword(id()) = option.value_;
    return out;
  }

  static void set_usual(int value) { usual = value; }

  /// The stream's setting, which it clears, or else the program's.
  static int take_from(std::ostream& out) {
    const auto own = static_cast<int>(out.iword(id()));
    out.iword(id()) = 0;
    return own != 0 ? own : usual.load();
  }

 private:
  static inline std::atomic<int> usual = Initial;
  int value_;
};

using line_width_option = print_option<struct line_width_name, 75>;
using threshold_option = print_option<struct threshold_name, 1000>;
using edge_items_option = print_option<struct edge_items_name, 3>;
using precision_option = print_option<struct precision_name, -1>;

using element_formatter = std::function<std::string(const void* element)>;

/// The text of a value, which is null if it has no elements. It takes its options from `out`.
std::string in_braces(std::ostream& out, const node_ptr& value, dtype type, memory_kind where,
                      const element_formatter& format = nullptr);

}  // namespace ndcuda::detail

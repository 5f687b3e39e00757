// Says what a plan does, for `explain`.
#include <iomanip>

#include "base/text.hpp"
#include "plan/plan.hpp"

namespace ndcuda::detail {

std::string describe(const plan& chosen) {
  static constexpr std::array reaches = {"one element for all lanes",
                                         "aligned vectors",
                                         "shifted vectors",
                                         "reversed vectors",
                                         "neighbouring elements",
                                         "strided elements",
                                         "gathered elements",
                                         "part of a record",
                                         "tap of a window",
                                         "tile, filled by rows of vectors",
                                         "tile, filled as one block",
                                         "tile, filled by elements",
                                         "brick"};
  const loop_nest& nest = chosen.nest;
  const auto own_fields = [&](int operand) {
    std::string fields;
    for (const form_field& field : chosen.own_form) {
      if (field.operand == operand) fields += text(" ", field.name, "=", field.value);
    }
    return fields.empty() ? fields : ";" + fields;
  };
  std::string out =
      text(chosen.kind->name, " kernel: ", chosen.reason,
           "\n  loops, innermost first: ", nest.axes(nest.extents), "\n  ", chosen.blocks,
           " blocks of ", chosen.threads, " threads and ", chosen.shared_bytes, " shared bytes; ",
           chosen.unroll, " x ", chosen.lanes, " elements at a time; ",
           chosen.has_wide_index ? 64 : 32, "-bit indices\n  ", chosen.variant, own_fields(-1));
  if (chosen.launches.size() > 2)
    out += text("\n  ", chosen.launches.size(), " launches, in sections that share their scratch");
  for (int i = 0; i < nest.operands.size(); ++i) {
    const nest_operand& each = nest.operands[i];
    out += text("\n  ", i < nest.output_count ? "output" : "input", " with strides ",
                nest.axes(each.strides), ": ",
                each.is_index ? "computed from the index"
                              : reaches.at(static_cast<std::size_t>(chosen.operands[i].how)),
                chosen.operands[i].guard >= 0 ? ", guarded" : "", own_fields(i));
  }
  return out;
}

std::string describe_choice(const job& work, const target& gpu) {
  std::string out = describe(make_plan(work, gpu));
  for (const plan& each : candidates_for(work, gpu)) {
    if (each.seconds == 0) continue;  // a small statement has no choice
    out += text("\n  candidate: ", each.kind->name, " (", each.variant, "), about ", std::fixed,
                std::setprecision(1), 1e6 * each.seconds, " us on ", gpu.name);
  }
  return out;
}

}  // namespace ndcuda::detail

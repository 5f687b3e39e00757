#include "jit/program_text.hpp"

#include <algorithm>
#include <string>
#include <tuple>
#include <vector>

#include "base/text.hpp"
#include "graph/index_math.hpp"
#include "graph/row_values.hpp"
#include "jit/arguments.hpp"
#include "jit/fast_calls.hpp"
#include "ndcuda/detail/ops/indexed.hpp"

namespace ndcuda::detail {
namespace {

using kind = instruction::kind;

std::string functor_name(const operation& op) {
  return op.custom != nullptr ? op.custom->symbol : text("ops::", op.name);
}

bool has_arrays(program_style style) {
  return style == program_style::arrays || style == program_style::lookups;
}

class program_writer {
 public:
  program_writer(std::ostream& out, const job& work, program_style style)
      : out_(out), work_(work), style_(style), rows_(row_uses_of(work)) {
    int word = 0;
    for (int value = 0; value < std::ssize(work.program); ++value) {
      values_.push_back(value);
      scalar_word_.push_back(word);
      if (step(value).what == kind::scalar) word += words_in(step(value).type);
      if (step(value).what == kind::fold) folds_.push_back(value);
    }
  }

  void write_elementwise() {
    const bool hands_over = style_ == program_style::effects;
    if (hands_over) {
      out_ << "  using effect_value = "
           << type_name(step(step(work_.results[0]).used().back()).type)
           << ";\n  template <class Take>\n";
    }
    out_ << "  static __forceinline__ void compute(const u64* scalars, bool is_live"
         << (hands_over ? ", const Take& take" : "") << parameters() << ") {\n";
    write_values(&phases::after);
    write_results();
  }

  /// All the folds as one, whose state holds each of theirs.
  void write_folds() {
    out_ << each_fold(
                "",
                [&](int fold) { return text("  using fold", fold, " = ", fold_name(fold), ";\n"); })
         << "  struct alignas(4) alignas("
         << each_fold(") alignas(", [](int fold) { return text("fold", fold, "::state"); })
         << ") state {"
         << each_fold("", [](int fold) { return text(" fold", fold, "::state s", fold, ";"); })
         << " };\n"
         << "  static constexpr bool rounds = "
         << each_fold(" || ", [](int fold) { return text("fold", fold, "::rounds"); })
         << ";\n  static __forceinline__ state identity() { return {"
         << each_fold(", ", [](int fold) { return text("fold", fold, "::identity()"); })
         << "}; }\n  static __forceinline__ state combine(state a, state b) { return {"
         << each_fold(", ",
                      [](int fold) {
                        return text("fold", fold, "::combine(a.s", fold, ", b.s", fold, ")");
                      })
         << "}; }\n  template <int Count> static __forceinline__ state gather(const state "
            "(&all)[Count]) { return {"
         << each_fold(", ",
                      [](int fold) {
                        return text("combine_lifted_part<fold", fold, ">(all, &state::s", fold,
                                    ")");
                      })
         << "}; }\n  static __forceinline__ state lift(const u64* scalars, bool is_live"
         << parameters() << ") {\n";
    write_values(&phases::before);
    out_ << "    return {"
         << each_fold(
                ", ",
                [&](int fold) { return text("fold", fold, "::lift(", arguments(fold, ""), ")"); })
         << "};\n  }\n  static __forceinline__ void finish(const u64* scalars, bool is_live, i64 "
            "count, state all"
         << parameters() << ") {\n";
    write_values(&phases::after);
    write_results();
  }

  void write_arrays() {
    out_ << "  template <class Rows";
    for (std::size_t i = 0; i < work_.outputs.size(); ++i) out_ << ", class Out" << i;
    for (std::size_t i = 0; i < work_.inputs.size(); ++i) out_ << ", class In" << i;
    out_ << ">\n  static __forceinline__ void compute(const u64* scalars, const Rows& rows";
    for (std::size_t i = 0; i < work_.outputs.size(); ++i) out_ << ", Out" << i;
    for (std::size_t i = 0; i < work_.inputs.size(); ++i) out_ << ", In" << i;
    out_ << ") {\n";
    // Elements that only the outputs need come after the folds, so that they hold no register
    // during them. Loads start first, and then what needs no fold.
    const auto turn = [&](int value) {
      const row_use& use = item(rows_, value);
      return std::tuple(use.is_late(), step(value).what != kind::input,
                        use.varies || use.follows_fold);
    };
    if (!folds_.empty()) std::ranges::stable_sort(values_, {}, turn);
    for (const int value : values_) write_row_value(value);
    for (std::size_t i = 0; i < work_.results.size(); ++i) {
      out_ << "    rows.template write<Out" << i << ">(v" << work_.results[i] << ");\n";
    }
    out_ << "  }\n";
  }

 private:
  const instruction& step(int value) const { return item(work_.program, value); }

  template <class Write>
  std::string each_fold(const char* separator, const Write& write) const {
    std::string joined;
    for (const int fold : folds_)
      joined.append(fold == folds_.front() ? "" : separator).append(write(fold));
    return joined;
  }

  std::string parameters() const {
    std::string list;
    for (std::size_t i = 0; i < work_.outputs.size(); ++i)
      list += text(", ", type_name(work_.outputs[i].type), "& out", i);
    for (std::size_t i = 0; i < work_.inputs.size(); ++i)
      list += text(", ", type_name(work_.inputs[i].type), " in", i);
    return list;
  }

  static std::string names_of(std::span<const int> values, const char* subscript) {
    std::string list;
    for (const int used : values) list += text(list.empty() ? "v" : ", v", used, subscript);
    return list;
  }

  std::string arguments(int value, const char* subscript) const {
    return names_of(step(value).used(), subscript);
  }

  std::string fold_name(int value) const {
    if (const custom_code* custom = step(value).op->custom) return custom->symbol;
    std::string types;
    for (const int used : step(value).used())
      types += text(types.empty() ? "" : ", ", type_name(step(used).type));
    return text("folds::", step(value).op->name, "<", types, ">");
  }

  bool is_per_row(int value) const { return !folds_.empty() && !item(rows_, value).varies; }

  const char* liveness(int value) const {
    if (!has_arrays(style_)) return ", is_live";
    return is_per_row(value) ? ", rows.has_row(item)" : ", rows.has(item, lane)";
  }

  std::string formula(int value, const char* subscript) const {
    const char* const type = type_name(step(value).type);
    if (style_ == program_style::effects && value == work_.results[0])
      return text("take(", arguments(value, ""), ")");
    switch (step(value).what) {
      case kind::input:
        return text("in", step(value).arguments[0]);
      case kind::scalar:
        return text("scalar_at<", type, ">(scalars + ", item(scalar_word_, value), ")");
      case kind::fold:
        return text("fold", value, "::finish(all.s", value, ", count)");
      default:
        if (const auto call = fast_call_for(work_, value))
          return text("fast::", call->functor, "{}(", names_of(call->arguments, subscript), ")");
        return text("convert<", type, ">(", functor_name(*step(value).op), "{}(",
                    arguments(value, subscript), step(value).op->has_effect ? liveness(value) : "",
                    "))");
    }
  }

  void write_values(bool phases::* phase) {
    for (const int value : values_) {
      if (!(item(rows_, value).needed.*phase)) continue;
      out_ << "    const " << type_name(step(value).type) << " v" << value << " = "
           << formula(value, "") << ";\n";
    }
  }

  void write_results() {
    for (std::size_t i = 0; i < work_.results.size(); ++i)
      out_ << "    out" << i << " = v" << work_.results[i] << ";\n";
    out_ << "  }\n";
  }

  void write_row_value(int value) {
    out_ << "    " << type_name(step(value).type) << " v" << value << "[unroll][lanes]; ";
    if (step(value).what == kind::input) {
      out_ << "rows.template read<In" << step(value).arguments[0] << ">(v" << value << ");\n";
    } else if (step(value).what == kind::fold) {
      out_ << "rows.template fold<" << fold_name(value) << ">(v" << value << ", "
           << arguments(value, "") << ");\n";
    } else if (style_ == program_style::lookups && calls(step(value), ops::load_at::name)) {
      const argument_list& from = step(value).arguments;
      out_ << "rows.template look_up<" << lookups_++ << ">(v" << value << ", v" << from[0] << ", v"
           << from[1] << ", v" << from[2] << ");\n";
    } else {
      out_ << "NDCUDA_EACH v" << value << "[item][lane] = ";
      if (is_per_row(value))
        out_ << "item % depth + lane > 0 ? v" << value << "[item / depth * depth][0] : ";
      out_ << formula(value, "[item][lane]") << ";\n";
    }
  }

  std::ostream& out_;
  const job& work_;
  program_style style_;
  int lookups_ = 0;
  list<row_use> rows_;
  std::vector<int> values_;
  std::vector<int> folds_;
  std::vector<int> scalar_word_;
};

}  // namespace

void write_program(std::ostream& out, const job& work, program_style style) {
  program_writer writer(out, work, style);
  if (has_arrays(style)) {
    writer.write_arrays();
  } else if (work.what == job::kind::elementwise) {
    writer.write_elementwise();
  } else {
    writer.write_folds();
  }
}

}  // namespace ndcuda::detail

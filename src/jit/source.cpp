#include "jit/source.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "jit/arguments.hpp"
#include "jit/compiler.hpp"

namespace ndcuda::detail {
namespace {

const char* type_name(dtype type) {
  static constexpr std::array names = {"bool", "i8",  "u8",   "i16", "u16", "i32", "u32", "i64",
                                       "u64",  "f16", "bf16", "f32", "f64", "c64", "c128"};
  return names.at(static_cast<std::size_t>(type));
}

dtype type_of(const job& work, int operand) {
  const std::int64_t outputs = std::ssize(work.outputs);
  return (operand < outputs ? item(work.outputs, operand) : item(work.inputs, operand - outputs))
      .type;
}

void write_includes(std::ostream& out, const job& work, const plan& chosen) {
  out << "#include \"ndcuda/detail/ops/functions.hpp\"\n";
  if (std::ranges::any_of(work.program,
                          [](const instruction& step) { return step.type >= dtype::complex64; })) {
    out << "#include \"ndcuda/detail/ops/complex_math.hpp\"\n";
  }
  out << "#include \"kernels/" << (chosen.form.is_tiled ? "tiled" : "strided") << ".cuh\"\n";
}

void write_constants(std::ostream& out, const job& work, const plan& chosen) {
  const kernel_form& form = chosen.form;
  out << "  using index = " << (form.has_wide_index ? "i64" : "i32") << ";\n"
      << "  static constexpr int rank = " << chosen.nest.rank << ", lane_rank = " << form.lane_rank
      << ", inner_rank = " << form.inner_rank << ", x_rank = " << form.x_rank
      << ", y_rank = " << form.y_rank << ";\n"
      << "  static constexpr int threads = " << form.threads << ", lanes = " << form.lanes
      << ", unroll = " << form.unroll << ", output_size = " << chosen.nest.operands[0].item_size
      << ";\n"
      << "  static constexpr int operands = " << chosen.operands.size()
      << ", classes = " << chosen.classes.size() << ", staged = " << chosen.stages.size()
      << ", scalar_words = " << scalar_words(work) << ";\n"
      << "  static constexpr bool unrolls_rows = " << form.unrolls_rows
      << ", interleaved = " << form.interleaved << ";\n";
}

void write_program(std::ostream& out, const job& work) {
  out << "  static __forceinline__ void compute(const u64* scalars";
  for (std::size_t i = 0; i < work.outputs.size(); ++i) {
    out << ", " << type_name(work.outputs[i].type) << "& out" << i;
  }
  for (std::size_t i = 0; i < work.inputs.size(); ++i) {
    out << ", " << type_name(work.inputs[i].type) << " in" << i;
  }
  out << ") {\n";
  int word = 0;
  for (std::size_t value = 0; value < work.program.size(); ++value) {
    const instruction& step = work.program[value];
    const char* const type = type_name(step.type);
    out << "    const " << type << " v" << value << " = ";
    if (step.what == instruction::kind::input) {
      out << "in" << step.arguments[0];
    } else if (step.what == instruction::kind::scalar) {
      out << "scalar_at<" << type << ">(scalars + " << word << ")";
      word += words_in(step.type);
    } else {
      out << "convert<" << type << ">(ops::" << step.op->name << "{}(";
      for (int i = 0; i < step.op->arity; ++i)
        out << (i == 0 ? "v" : ", v") << item(step.arguments, i);
      out << "))";
    }
    out << ";\n";
  }
  for (std::size_t i = 0; i < work.results.size(); ++i) {
    out << "    out" << i << " = v" << work.results[i] << ";\n";
  }
  out << "  }\n";
}

void write_entry(std::ostream& out, const job& work, const plan& chosen) {
  const bool is_tiled = chosen.form.is_tiled;
  out << "extern \"C\" __global__ void __launch_bounds__(statement::threads) " << entry_name
      << "(const __grid_constant__ " << (is_tiled ? "tiled_arguments" : "arguments")
      << "<statement> args) {\n  " << (is_tiled ? "run_tiled" : "run_strided") << "<statement";
  for (int i = 0; i < chosen.operands.size(); ++i) {
    const operand_form& form = chosen.operands[i];
    out << ",\n      operand<" << type_name(type_of(work, i)) << ", " << i << ", "
        << form.stride_class << ", reach(" << static_cast<int>(form.how) << "), " << form.stage
        << ", " << (i < chosen.nest.output_count) << ", " << chosen.nest.operands[i].is_index
        << ">";
  }
  out << ">(args);\n}\n";
}

/// Packs up to 64 / Bits small numbers into a word.
template <int Bits, class... Fields>
std::uint64_t packed(Fields... fields) {
  static_assert(Bits * sizeof...(Fields) <= 64);
  constexpr std::uint64_t mask = (std::uint64_t{1} << Bits) - 1;
  std::uint64_t word = 0;
  ((word = word << Bits | (static_cast<std::uint64_t>(fields) & mask)), ...);
  return word;
}

}  // namespace

std::string kernel_source(const job& work, const plan& chosen) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << std::boolalpha;
  write_includes(out, work, chosen);
  out << "namespace ndcuda::detail {\nstruct statement {\n";
  write_constants(out, work, chosen);
  write_program(out, work);
  out << "};\n";
  write_entry(out, work, chosen);
  out << "}\n";
  return out.str();
}

void append_kernel_key(list<std::uint64_t>& key, const job& work, const plan& chosen) {
  const kernel_form& form = chosen.form;
  key.push_back(packed<5>(form.is_tiled, form.has_wide_index, form.unrolls_rows, form.interleaved,
                          form.lanes, form.unroll, form.lane_rank, form.inner_rank, form.x_rank,
                          form.y_rank, chosen.nest.rank));
  key.push_back(
      packed<16>(form.threads, work.outputs.size(), work.inputs.size(), work.program.size()));
  for (int i = 0; i < chosen.operands.size(); ++i) {
    const operand_form& each = chosen.operands[i];
    key.push_back(packed<8>(type_of(work, i), each.how, each.stride_class, each.stage,
                            chosen.nest.operands[i].is_index));
  }
  for (const instruction& step : work.program) {
    const auto [first, second, third] = step.arguments;
    key.push_back(packed<12>(step.what, step.type, first, second, third));
    if (step.op != nullptr) key.push_back(step.op->id);
  }
  for (const int result : work.results) key.push_back(static_cast<std::uint64_t>(result));
}

}  // namespace ndcuda::detail

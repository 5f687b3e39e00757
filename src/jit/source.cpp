#include "jit/source.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "base/text.hpp"
#include "jit/arguments.hpp"
#include "jit/compiler.hpp"
#include "jit/custom_code.hpp"
#include "jit/kernel_name.hpp"
#include "jit/program_text.hpp"

namespace ndcuda::detail {
namespace {

dtype type_of(const job& work, int operand) {
  const std::int64_t outputs = std::ssize(work.outputs);
  return (operand < outputs ? item(work.outputs, operand) : item(work.inputs, operand - outputs))
      .type;
}

const char* family_name(const plan& chosen) {
  static constexpr std::array names = {"strided", "strided",  "tiled", "reduction",
                                       "scan",    "resident", "bricks"};
  return names.at(static_cast<std::size_t>(chosen.kernel_family()));
}

bool takes_one_vector_each(const plan& chosen) {
  return chosen.kernel_family() == family::contiguous && chosen.form.unroll == 1 &&
         std::ranges::none_of(chosen.nest.operands, &nest_operand::is_index) &&
         std::ranges::all_of(chosen.operands,
                             [](const operand_form& each) { return each.how == reach::aligned; });
}

/// The name of the kernel's header, and of its function.
const char* template_name(const plan& chosen) {
  return takes_one_vector_each(chosen) ? "vectors" : family_name(chosen);
}

int roles_of(const plan& chosen, int operand) {
  const operand_form& form = chosen.operands[operand];
  return (operand < chosen.nest.output_count ? role::output : 0) |
         (chosen.nest.operands[operand].is_index ? role::index : 0) |
         (form.is_read_before ? role::read_before : 0) |
         (form.is_read_after ? role::read_after : 0) | (form.is_per_row ? role::per_row : 0);
}

// Parsing the operations is a good part of a compilation, so only those in use are included.
void write_includes(std::ostream& out, const job& work, const plan& chosen) {
  std::set<std::string_view> headers = {"promotion"};
  for (const instruction& step : work.program) {
    if (step.op != nullptr && step.op->custom == nullptr) headers.insert(step.op->header);
    if (step.type >= dtype::complex64) headers.insert("complex_math");
  }
  for (const std::string_view header : headers)
    out << "#include \"ndcuda/detail/ops/" << header << ".hpp\"\n";
  out << "#include \"kernels/" << template_name(chosen) << ".cuh\"\n";
}

void write_constants(std::ostream& out, const job& work, const plan& chosen) {
  const kernel_form& form = chosen.form;
  const loop_nest& nest = chosen.nest;
  out << "  using index = " << (form.has_wide_index ? "i64" : "i32") << ";\n"
      << "  static constexpr int rank = " << nest.rank << ", lane_rank = " << form.lane_rank
      << ", first_rank = " << nest.first_rank << ", inner_rank = " << form.inner_rank
      << ", x_rank = " << form.x_rank << ", y_rank = " << form.y_rank << ";\n"
      << "  static constexpr int threads = " << form.threads << ", lanes = " << form.lanes
      << ", unroll = " << form.unroll << ", depth = " << form.depth
      << ", inside_slots = " << form.inside_slots << ", width = unroll / depth"
      << ", results = " << (form.lanes_kept ? form.lanes : 1) << ";\n"
      << "  static constexpr int operands = " << chosen.operands.size()
      << ", classes = " << chosen.classes.size()
      << ", staged = " << chosen.stages.size() + chosen.bricks.stages.size()
      << ", scalar_words = " << scalar_words(work) << ";\n"
      << "  static constexpr int guide = " << nest.guide
      << ", guide_class = " << chosen.operands[nest.guide].stride_class
      << ", guide_size = " << nest.operands[nest.guide].item_size << ";\n"
      << "  static constexpr bool unrolls_rows = " << form.unrolls_rows
      << ", interleaved = " << form.interleaved << ", lanes_kept = " << form.lanes_kept
      << ", has_whole_items = " << form.has_whole_items
      << ", takes_one_step = " << form.takes_one_step << ", parks = " << form.parks
      << ", overlaps_strips = " << form.overlaps_strips << ", y_first = " << form.y_first
      << ", prefetches = " << form.prefetches << ", swizzles = " << form.swizzles
      << ", rotates = " << form.rotates << ", jumps = " << form.jumps
      << ", is_one_deep = " << form.is_one_deep << ", reads_by_offset = " << !work.addressed.empty()
      << ";\n";
  if (!form.is_bricks) return;
  out << "  static constexpr int line_axis = " << form.line_axis
      << ", line_step = " << form.line_step << ", halo_axis = " << form.halo_axis << ";\n"
      << "  static constexpr u32 spanned_axes = " << form.spanned_axes
      << ", folded_axes = " << form.folded_axes << ";\n"
      << "  static constexpr bool scans = " << (work.what == job::kind::scan) << ";\n";
}

void write_entry(std::ostream& out, const job& work, const plan& chosen) {
  const char* const prefix = chosen.form.is_bricks                 ? "brick_"
                             : work.what != job::kind::elementwise ? "fold_"
                             : chosen.form.is_tiled                ? "tiled_"
                                                                   : "";
  out << "extern \"C\" __global__ void __launch_bounds__(statement::threads"
      << (chosen.form.limits_registers ? ", 1024 / statement::threads) " : ") ") << entry_name
      << "(const __grid_constant__ " << prefix << "arguments<statement> args) {\n  run_"
      << template_name(chosen) << "<statement";
  for (int i = 0; i < chosen.operands.size(); ++i) {
    const operand_form& form = chosen.operands[i];
    out << ",\n      operand<" << type_name(type_of(work, i)) << ", " << i << ", "
        << form.stride_class << ", reach(" << static_cast<int>(form.how) << "), " << form.stage
        << ", " << roles_of(chosen, i) << ", " << form.outer_axes << ", " << form.line_stride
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
  out << entry_renaming(work, family_name(chosen));
  write_includes(out, work, chosen);
  write_custom_code(out, work);
  // The statement's constants must take no GPU memory.
  out << "namespace ndcuda::detail {\n#define constexpr NDCUDA_CONSTANT\nstruct statement {\n";
  write_constants(out, work, chosen);
  write_program(out, work);
  out << "};\n#undef constexpr\n";
  write_entry(out, work, chosen);
  out << "}\n";
  return out.str();
}

void append_kernel_key(list<std::uint64_t>& key, const job& work, const plan& chosen) {
  const kernel_form& form = chosen.form;

  key.push_back(packed<6>(form.what, form.limits_registers, form.has_whole_items, form.is_tiled,
                          form.has_wide_index, form.unrolls_rows, form.interleaved, form.lanes_kept,
                          form.takes_one_step, form.is_bricks));
  key.push_back(packed<7>(form.lanes, form.unroll, form.depth, form.lane_rank, form.inner_rank,
                          form.x_rank, form.y_rank, chosen.nest.first_rank, chosen.nest.rank));
  key.push_back(packed<10>(form.threads / 32, chosen.nest.guide, form.inside_slots,
                           work.outputs.size(), work.inputs.size()));
  key.push_back(work.program.size() << 16 | packed<1>(form.parks, form.overlaps_strips,
                                                      form.y_first, form.prefetches, form.swizzles,
                                                      form.rotates, form.jumps, form.is_one_deep));
  if (form.is_bricks) {
    key.push_back(packed<20>(form.spanned_axes, form.folded_axes, form.line_step));
    key.push_back(packed<8>(form.line_axis, form.halo_axis));
    for (const operand_form& each : chosen.operands)
      key.push_back(packed<32>(each.outer_axes, each.line_stride));
  }
  for (int i = 0; i < chosen.operands.size(); ++i) {
    const operand_form& each = chosen.operands[i];
    key.push_back(
        packed<8>(type_of(work, i), each.how, each.stride_class, each.stage, roles_of(chosen, i)));
  }
  for (const instruction& step : work.program) {
    const auto [a, b, c, d, e, f, g, h] = step.arguments;
    key.push_back(packed<12>(step.what, step.type, a, b, c));
    if (step.op != nullptr) key.push_back(step.op->id);
    if (step.used().size() > 3) key.push_back(packed<12>(d, e, f, g, h));
  }
  for (const int result : work.results) key.push_back(static_cast<std::uint64_t>(result));
}

}  // namespace ndcuda::detail

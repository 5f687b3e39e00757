#include "jit/source.hpp"

#include <set>
#include <sstream>

#include "base/text.hpp"
#include "jit/arguments.hpp"
#include "jit/compiler.hpp"
#include "jit/custom_code.hpp"
#include "jit/fast_calls.hpp"
#include "jit/kernel_name.hpp"
#include "jit/program_text.hpp"

namespace ndcuda::detail {
namespace {

const char* template_name(const plan& chosen) {
  return chosen.kernel != nullptr ? chosen.kernel : chosen.kind->name;
}

bool computes_small_floats(const instruction& step) {
  return (step.type == dtype::float16 || step.type == dtype::bfloat16) && step.op != nullptr &&
         step.op->custom == nullptr && std::string_view(step.op->name) != "cast";
}

// Parsing the operations is a good part of a compilation, so only those in use are included.
void write_includes(std::ostream& out, const job& work, const plan& chosen) {
  std::set<std::string_view> headers = {"promotion"};
  for (const job* part = &work; part != nullptr; part = part->locator) {
    for (const instruction& step : part->program) {
      if (step.op != nullptr && step.op->custom == nullptr) headers.insert(step.op->header);
      if (step.type >= dtype::complex64) headers.insert("complex_math");
    }
  }
  // Its specialisations must come before any use.
  if (std::ranges::any_of(work.program, computes_small_floats))
    out << "#include \"kernels/small_floats.cuh\"\n";
  for (const std::string_view header : headers)
    out << "#include \"ndcuda/detail/ops/" << header << ".hpp\"\n";
  if (headers.contains("random")) out << "#include \"kernels/normal_numbers.cuh\"\n";
  if (has_fast_math(work)) out << "#include \"kernels/fast_math.cuh\"\n";
  out << "#include \"kernels/" << template_name(chosen) << ".cuh\"\n";
  if (work.locator != nullptr) out << "#include \"kernels/locators.cuh\"\n";
}

/// The fields of one operand, or with -1 the statement's.
void write_fields(std::ostream& out, const plan& chosen, int operand) {
  chosen.for_each_field([&](const form_field& field) {
    if (field.operand == operand)
      out << "  static constexpr int " << field.name << " = " << field.value << ";\n";
  });
}

void write_statement(std::ostream& out, const job& work, const plan& chosen) {
  for (int i = 0; i < chosen.operands.size(); ++i) {
    out << "template <> struct form_of<" << i << "> : usual_form {\n";
    write_fields(out, chosen, i);
    out << "};\n";
  }
  out << "struct statement {\n";
  write_fields(out, chosen, -1);
  out << "  using index = choose_t<has_wide_index != 0, i64, i32>;\n"
      << "  static constexpr int scalar_words = " << scalar_words(work)
      << ", reads_by_offset = " << !work.addressed.empty()
      << ", is_located = " << (work.locator != nullptr)
      << ", draws = " << std::ranges::any_of(work.program, draws_random_numbers) << ";\n";
  write_program(out, work, chosen.style);
  out << "};\n";
}

void write_locator(std::ostream& out, const job& locator) {
  out << "struct locator {\n  static constexpr int words = "
      << std::ssize(locator.inputs) + scalar_words(locator) << ";\n";
  write_program(out, locator, program_style::elements);
  out << "};\n";
}

/// Makes `args` of the arguments that are `given`. See kernels/locators.cuh.
void write_locating(std::ostream& out, const job& work) {
  const job& locator = *work.locator;
  out << "  follow_previous_kernel();\n  i64 found[" << locator.outputs.size()
      << "];\n  locator::compute(given.words + " << locator.inputs.size() << ", is_first_thread()";
  for (std::size_t i = 0; i < locator.outputs.size(); ++i) out << ", found[" << i << "]";
  for (std::size_t i = 0; i < locator.inputs.size(); ++i) {
    out << ", index_at<" << type_name(locator.inputs[i].type) << ">(given.words[" << i << "])";
  }
  out << ");\n";
  for (int i = work.displacement_count; i < std::ssize(locator.outputs); ++i)
    out << "  if (found[" << i << "] < 0) return;\n";
  out << "  auto args = given.own;\n";
  const auto move = [&](const char* field, int number, const job_operand& operand) {
    if (!operand.moved) return;
    out << "  common_part<statement>(args)." << field << "[" << number << "] += found["
        << operand.moved.place << "];\n";
  };
  for (int i = 0; i < std::ssize(work.outputs) + std::ssize(work.inputs); ++i)
    move("origins", i, operand_of(work, i));
  int word = 0;
  for (const instruction& step : work.program) {
    if (step.what != instruction::kind::scalar) continue;
    if (step.arguments[1] >= 0)
      move("scalars", word, item(work.addressed, step.arguments[1]).array);
    word += words_in(step.type);
  }
}

void write_entry(std::ostream& out, const job& work, const plan& chosen) {
  const std::string arguments = text(template_name(chosen), "_arguments<statement>");
  out << "extern \"C\" __global__ void __launch_bounds__(statement::threads"
      << (chosen.least_blocks > 0 ? ", statement::least_blocks) " : ") ") << entry_name
      << "(const __grid_constant__ ";
  if (work.locator == nullptr) {
    out << arguments << " args) {\n";
  } else {
    out << "located_arguments<" << arguments << ", locator> given) {\n";
    write_locating(out, work);
  }
  out << "  run_" << template_name(chosen) << "<statement";
  for (int i = 0; i < chosen.operands.size(); ++i)
    out << ", operand<" << type_name(operand_of(work, i).type) << ", " << i << ">";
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

void append_program_key(list<std::uint64_t>& key, const job& work) {
  for (const job_operand& output : work.outputs) key.push_back(packed<8>(output.type));
  for (const instruction& step : work.program) {
    const auto [a, b, c, d, e, f, g, h] = step.arguments;
    key.push_back(packed<12>(step.what, step.type, a, b, c));
    if (step.op != nullptr) key.push_back(step.op->id);
    if (step.used().size() > 3) key.push_back(packed<12>(d, e, f, g, h));
  }
  for (const int result : work.results) key.push_back(static_cast<std::uint64_t>(result));
}

void append_locator_key(list<std::uint64_t>& key, const job& work) {
  const job& locator = *work.locator;
  key.push_back(
      packed<16>(work.displacement_count, locator.outputs.size(), locator.program.size()));
  append_program_key(key, locator);
  for (int i = 0; i < std::ssize(work.outputs) + std::ssize(work.inputs); ++i)
    key.push_back(packed<16>(operand_of(work, i).moved.place));
  for (const addressed_operand& each : work.addressed)
    key.push_back(packed<16>(each.array.moved.place));
}

}  // namespace

std::string kernel_source(const job& work, const plan& chosen) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << std::boolalpha;
  out << entry_renaming(work, chosen.kind->name);
  write_includes(out, work, chosen);
  write_custom_code(out, work);
  // The statement's constants must take no GPU memory.
  out << "namespace ndcuda::detail {\n#define constexpr NDCUDA_CONSTANT\n";
  write_statement(out, work, chosen);
  if (work.locator != nullptr) write_locator(out, *work.locator);
  out << "#undef constexpr\n";
  write_entry(out, work, chosen);
  out << "}\n";
  return out.str();
}

void append_kernel_key(list<std::uint64_t>& key, const job& work, const plan& chosen) {
  // The names are literals, so their addresses tell them apart. The common fields need none.
  const auto address_of = [](const void* name) { return reinterpret_cast<std::uintptr_t>(name); };
  key.insert(key.end(), {address_of(chosen.kind), address_of(template_name(chosen)),
                         packed<12>(chosen.style, work.what, work.outputs.size(),
                                    work.program.size(), chosen.own_form.size())});
  for (const form_field& field : chosen.own_form) key.push_back(address_of(field.name));
  chosen.for_each_field(
      [&](const form_field& field) { key.push_back(packed<32>(field.operand, field.value)); });
  append_program_key(key, work);
  if (work.locator != nullptr) append_locator_key(key, work);
}

}  // namespace ndcuda::detail

#include "jit/kernel_name.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "jit/compiler.hpp"
#include "jit/fast_calls.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::size_t max_named_operations = 6;

std::string directive() { return text("#define ", entry_name, " "); }

/// Some functors are templates, whose arguments cannot stand in an identifier.
std::string_view identifier_of(const operation& op) {
  const std::string_view name = public_name(op);
  if (op.custom != nullptr) return name;
  return name.substr(0, name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_"));
}

}  // namespace

std::string entry_renaming(const job& work, std::string_view family) {
  std::vector<std::string_view> operations;
  for (const instruction& step : work.program) {
    if (step.op == nullptr) continue;
    const std::string_view name = identifier_of(*step.op);
    if (std::ranges::find(operations, name) == operations.end()) operations.push_back(name);
  }
  if (operations.size() > max_named_operations) {
    operations.resize(max_named_operations);
    operations.emplace_back("etc");
  }
  if (operations.empty()) operations.emplace_back(work.inputs.empty() ? "fill" : "copy");

  std::string line = text(directive(), "nd_", family, has_fast_math(work) ? "_fast" : "");
  for (const std::string_view name : operations) line += text("_", name);
  return text(line, "_", work.outputs.front().type, "\n");
}

std::string entry_name_in(std::string_view source) {
  const std::string start = directive();
  if (!source.starts_with(start)) return entry_name;
  return std::string(source.substr(start.size(), source.find('\n') - start.size()));
}

}  // namespace ndcuda::detail

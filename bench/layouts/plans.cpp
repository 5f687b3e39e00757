#include "layouts/plans.hpp"

#include "layouts/workspace.hpp"
#include "plan/tuning.hpp"

namespace bench::layouts {

std::string plan_of(const statement& work) {
  const workspace pretended = workspace::for_planning();
  const core::assignment bound = pretended.bind(work);
  return core::describe({&bound, 1}, pretended.where());
}

std::string families_in(const std::string& plan) {
  word_list families;
  for (const std::string& line : split(plan, '\n')) {
    const std::size_t start = line.find_first_not_of(' ');
    const std::size_t end = line.find(" kernel: ");
    if (end != std::string::npos) families.push_back(line.substr(start, end - start));
  }
  return joined(families, "+");
}

void override_tuning(const std::string& setting) {
  const word_list parts = split(setting, '=');
  if (parts.size() != 2) throw usage_error("--tune takes NAME=VALUE, not \"" + setting + '"');
  word_list names;
  const auto set_if_named = [&]<class T>(const char* name, T& field) {
    if (names.emplace_back(name) == parts[0]) field = static_cast<T>(to_number(parts[1]));
    return names.back() == parts[0];
  };
#define NDCUDA_TUNING_FIELD(name) \
  if (set_if_named(#name, core::current_tuning.name)) return;
#include "tuning_fields.inc"
#undef NDCUDA_TUNING_FIELD
  throw usage_error("--tune " + setting + ": choose from " + joined(names, ", "));
}

}  // namespace bench::layouts

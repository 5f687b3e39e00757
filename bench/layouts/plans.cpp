#include "layouts/plans.hpp"

#include <memory_resource>
#include <utility>

#include "graph/schedule.hpp"
#include "layouts/workspace.hpp"

namespace bench::layouts {
namespace {

const core::target& target_named(const std::string& name) {
  using namespace core;
  word_list names;
  for (const target* gpu : {&t4, &a100, &rtx4090, &h100, &h200, &b200}) {
    if (names.emplace_back(gpu->name) == name) return *gpu;
  }
  throw usage_error("there is no GPU named " + name + "; choose from " + joined(names, ", "));
}

}  // namespace

void check_family(const std::string& name) {
  word_list names;
  for (const core::family& kind : core::families()) {
    if (names.emplace_back(kind.name) == name) return;
  }
  throw usage_error("there is no family named " + name + "; choose from " + joined(names, ", "));
}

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

void with_jobs(const statement& work,
               const std::function<void(std::span<const core::job>)>& visit) {
  const workspace pretended = workspace::for_planning();
  const core::assignment bound = pretended.bind(work);
  std::pmr::monotonic_buffer_resource arena;
  visit(core::make_schedule({&bound, 1}, pretended.where(), &arena).jobs);
}

std::string name_of(const core::plan& candidate) {
  return candidate.kind->name + (candidate.variant.empty() ? "" : " " + candidate.variant);
}

forcing_scope::forcing_scope(std::string name)
    : name_(std::move(name)), before_(std::exchange(core::current_tuning.forced, name_)) {}

forcing_scope::~forcing_scope() { core::current_tuning.forced = before_; }

const char* const tuning_syntax =
    R"(  --tune NAME=VALUE  sets a switch of src/plan/tuning.hpp, as in forced=bricks or pretended=T4
)";

void override_tuning(const std::string& setting) {
  const std::size_t sign = setting.find('=');
  if (sign == std::string::npos)
    throw usage_error("--tune takes NAME=VALUE, not \"" + setting + '"');
  const std::string name = setting.substr(0, sign);
  const std::string value = setting.substr(sign + 1);
  core::tuning& switches = core::current_tuning;
  if (name == "small_elements") {
    switches.small_elements = to_number(value);
  } else if (name == "narrow_index_limit") {
    switches.narrow_index_limit = to_number(value);
  } else if (name == "brick_bytes") {
    switches.brick_bytes = static_cast<int>(to_number(value));
  } else if (name == "forced") {
    static std::string forced;
    check_family(split(value, ' ')[0]);
    switches.forced = forced = value;
  } else if (name == "pretended") {
    switches.pretended = &target_named(value);
  } else {
    throw usage_error("--tune " + setting +
                      ": choose from small_elements, narrow_index_limit, brick_bytes, forced, "
                      "pretended");
  }
}

}  // namespace bench::layouts

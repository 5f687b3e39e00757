// What the library would do with a statement on the GPU. None of this needs one.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "layouts/statement.hpp"
#include "plan/plan.hpp"

namespace bench::layouts {

/// As `nd::explain`.
std::string plan_of(const statement& work);

/// The kernel families that a plan names, such as "tiled" or "reduction+strided".
std::string families_in(const std::string& plan);

/// The jobs last only for the call.
void with_jobs(const statement& work, const std::function<void(std::span<const core::job>)>& visit);

/// The family and the variant, which tell a candidate from the others of its job.
std::string name_of(const core::plan& candidate);

/// Throws `usage_error` unless a family has this name.
void check_family(const std::string& name);

/// Makes statements take the candidate of a name, wherever it is proposed.
class forcing_scope {
 public:
  explicit forcing_scope(std::string name);
  forcing_scope(const forcing_scope&) = delete;
  forcing_scope& operator=(const forcing_scope&) = delete;
  ~forcing_scope();

 private:
  std::string name_;
  std::string_view before_;
};

/// Takes "NAME=VALUE", and sets that switch of the planner.
void override_tuning(const std::string& setting);
extern const char* const tuning_syntax;

}  // namespace bench::layouts

// Runs a statement once for each way in which the planner could run it.
#pragma once

#include <cstdlib>
#include <memory_resource>
#include <set>
#include <string>
#include <vector>

#include "cuda/device.hpp"
#include "cuda/target.hpp"
#include "graph/schedule.hpp"
#include "plan/plan.hpp"
#include "support/spaces.hpp"

using statement_parts = std::vector<nd::detail::assignment>;

inline std::string name_of(const nd::detail::plan& candidate) {
  return candidate.kind->name + (candidate.variant.empty() ? "" : " " + candidate.variant);
}

template <class Visit>
void for_each_job(const statement_parts& statement, const Visit& visit) {
  using namespace nd::detail;
  std::pmr::monotonic_buffer_resource arena;
  for (const job& work : make_schedule(statement, memory_kind::device, &arena).jobs) visit(work);
}

/// For each candidate, calls `prepare`, which restores the destination and gives the statement,
/// then runs that, and calls `check`. The CPU has one way to run it.
template <class Prepare, class Check>
void run_every_candidate(nd::detail::memory_kind where, const Prepare& prepare,
                         const Check& check) {
  using namespace nd::detail;
  std::set<std::string> names;
  if (where == memory_kind::host) {
    names.emplace("");
  } else {
    for_each_job(prepare(), [&](const job& work) {
      for (const plan& each : candidates_for(work, target_of(current_device()))) {
        names.insert(name_of(each));
      }
    });
  }
  ASSERT_FALSE(names.empty());
  for (const std::string& name : names) {
    SCOPED_TRACE("candidate: " + name);
    current_tuning.forced = name;
    EXPECT_NO_THROW(execute(prepare(), where));
    current_tuning.forced = {};
    check();
  }
}

/// Succeeds if two whole buffers are equal, so that a write between or beside the elements shows.
template <class T>
testing::AssertionResult are_same_buffers(const std::vector<T>& found,
                                          const std::vector<T>& wanted) {
  const auto wrong = std::ranges::mismatch(found, wanted);
  if (wrong.in1 == found.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "element " << wrong.in1 - found.begin() << " of "
                                     << found.size() << " is " << testing::PrintToString(*wrong.in1)
                                     << ", and should be " << testing::PrintToString(*wrong.in2);
}

template <class Case>
std::vector<Case> random_cases(Case (*draw)(unsigned), unsigned first_seed, unsigned count) {
  std::vector<Case> cases;
  for (unsigned seed = first_seed; seed < first_seed + count; ++seed) cases.push_back(draw(seed));
  return cases;
}

/// A generator's third of the random statements, whose number NDCUDA_RANDOM_STATEMENTS sets.
template <class Case>
std::vector<Case> more_random_cases(Case (*draw)(unsigned)) {
  const char* const setting = std::getenv("NDCUDA_RANDOM_STATEMENTS");
  return random_cases(draw, 1000, (setting == nullptr ? 300 : std::stoul(setting) + 2) / 3);
}

/// The same cases, planned and compiled for an older GPU than the one that runs them.
template <class Case>
std::vector<Case> as_on(const nd::detail::target& gpu, std::vector<Case> cases) {
  for (Case& each : cases) each.pretended = &gpu;
  return cases;
}

/// Skips a case that pretends to be on a newer GPU than this one.
template <class Case>
class CaseOnGpu : public OnGpu, public testing::WithParamInterface<Case> {
 protected:
  void SetUp() override {
    OnGpu::SetUp();
    const nd::detail::target* const pretended = this->GetParam().pretended;
    if (IsSkipped() || HasFailure() || pretended == nullptr) return;
    if (pretended->architecture > nd::device::current().properties().architecture) {
      GTEST_SKIP() << "needs a GPU as new as the " << pretended->name;
    }
  }
};

#define NDCUDA_CASES(prefix, suite, ...)                                  \
  INSTANTIATE_TEST_SUITE_P(prefix, suite, testing::ValuesIn(__VA_ARGS__), \
                           testing::PrintToStringParamName())

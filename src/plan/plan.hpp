// Chooses the GPU kernel for a job: each family proposes candidates, and the cost model picks one.
// It is a pure function of layouts and the target, and never calls CUDA.
#pragma once

#include <optional>
#include <string>

#include "base/divisor.hpp"
#include "base/integers.hpp"
#include "plan/cost.hpp"
#include "plan/tuning.hpp"

namespace ndcuda::detail {

/// A value that is compiled in, as a member of the statement or of one of its operands.
struct form_field {
  const char* name;
  int value;
  int operand = -1;
};

struct operand_form {
  reach how = reach::strided;
  int stride_class = 0;
  int roles = 0;
  bool has_readable_ends = true;  ///< The aligned chunk around each element may be read.
  int guard = -1;                 ///< Its entry among the bounds that the kernel must check.
  int words = 0;                  ///< The loads of its record.
  int span = 1;  ///< The neighbouring elements that it loads: its record's, or 0 if another does.
  int per_random_block = 0;  ///< If it is the position of random numbers, how many a block gives.
  int counter_group = 1;  ///< Of those, how many a thread's neighbouring lanes are known to take.
};

enum class program_style : std::uint8_t {
  elements,  ///< A function of one element of each operand.
  arrays,    ///< Each value is an array over a thread's elements.
  lookups,   ///< The same, and the kernel itself makes the indexed loads.
  effects,   ///< As `elements`, but the kernel itself takes the last operation's arguments.
};

struct family;

struct planned_launch {
  i64 blocks;
  launch_part part;
};

/// The launch that clears a job's scratch, or that combines what its blocks left there.
inline planned_launch extra_launch(i64 blocks) { return {blocks, {1, 0, 0, 0}}; }

struct passed_distance {
  std::size_t word;  ///< Among the family's own arguments.
  int from;
  int to;
};

struct plan {
  void compile_in(const char* name, i64 value, int operand = -1) {
    own_form.push_back({name, static_cast<int>(value), operand});
  }

  /// Appends to the family's own arguments, which may not follow from addresses.
  template <class Fields>
  void pass(const Fields& fields) {
    const auto words = std::bit_cast<std::array<u64, sizeof(Fields) / 8>>(fields);
    own_arguments.insert(own_arguments.end(), words.begin(), words.end());
  }

  /// Appends the bytes from one operand's origin to another's.
  void pass_distance(int from, int to) {
    distances.push_back({own_arguments.size(), from, to});
    pass(nest.operands[to].origin - nest.operands[from].origin);
  }

  /// The sum stops at a size that no GPU grants, so that it cannot overflow.
  void add_shared(i64 bytes) {
    shared_bytes = static_cast<int>(std::min<i64>(shared_bytes + bytes, 1 << 30));
  }

  double warps() const { return real(blocks * threads / warp_size); }

  /// Visits everything that is compiled in. The kernel's key and its source both follow this.
  template <class Visit>
  void for_each_field(const Visit& visit) const {
    const form_field common[] = {{"lanes", lanes},
                                 {"unroll", unroll},
                                 {"lane_rank", lane_rank},
                                 {"has_whole_items", has_whole_items},
                                 {"has_wide_index", has_wide_index},
                                 {"threads", most_threads},
                                 {"least_blocks", least_blocks},
                                 {"rank", nest.rank},
                                 {"first_rank", nest.first_rank},
                                 {"guide", nest.guide},
                                 {"guide_class", operands[nest.guide].stride_class},
                                 {"guide_size", nest.guiding().element_size},
                                 {"operands", operands.size()},
                                 {"classes", classes.size()},
                                 {"guards", guards.size()}};
    for (const form_field& field : common) visit(field);
    for (const form_field& field : own_form) visit(field);
    for (int i = 0; i < operands.size(); ++i) {
      visit(form_field{"how", static_cast<int>(operands[i].how), i});
      visit(form_field{"stride_class", operands[i].stride_class, i});
      visit(form_field{"roles", operands[i].roles, i});
      visit(form_field{"guard", operands[i].guard, i});
    }
  }

  const family* kind = nullptr;
  std::string variant;  ///< Tells it from its family's other candidates.
  const char* reason = "";
  const char* kernel = nullptr;  ///< Its template in kernels/, if not the family's namesake.
  program_style style = program_style::elements;

  loop_nest nest;
  counted_vector<operand_form> operands;  ///< In the order of the nest's.
  /// The first operand of each stride class.
  bounded_vector<int, max_outputs + max_inputs> classes;
  bounded_vector<int, max_inputs> guards;  ///< The first operand of each guard.
  bool has_wide_index = false;
  bool has_whole_items = false;  ///< No item is cut by the end of a row.
  int lanes = 1;                 ///< Elements in an item.
  int unroll = 1;                ///< Items that a thread holds at once.
  int lane_rank = 1;             ///< The axes that lanes run along.
  int most_threads = 256;        ///< A kernel that may get fewer reads `blockDim`.
  int least_blocks = 0;  ///< Of that many threads, that a multiprocessor must have registers for.
  std::vector<form_field> own_form;
  row_walk rows{};
  std::vector<u64> own_arguments;
  std::vector<passed_distance> distances;

  int threads = 256;
  i64 blocks = 0;
  int cluster_blocks = 1;
  std::vector<planned_launch> launches;  ///< Empty if there is only one, of `blocks`.
  i64 scratch_bytes = 0;
  int shared_bytes = 0;
  int shared_grant = 0;    ///< What it may ask for, if it needs more than any block gets.
  int shared_percent = 0;  ///< Of a multiprocessor's on-chip memory; 0 leaves it to the driver.

  demands demand{};
  double seconds = 0;
};

/// What a family is given.
struct request {
  bool is_small() const { return blank.nest.size() <= current_tuning.small_elements; }

  const job& work;
  const target& gpu;
  list<tap> taps;
  plan blank;  ///< What each candidate starts from.
};

/// A plan with the operands' forms for this nest, and no choice made.
plan blank_plan(const job& work, loop_nest nest);

/// Adds what indexed loads ask of a candidate whose lanes each make their own.
void add_lookups_by_lane(plan& candidate, const request& asked);

struct family {
  const char* name;
  void (*propose)(const request& asked, std::vector<plan>& candidates);
  prices price;
};

std::span<const family> families();

std::vector<plan> candidates_for(const job& work, const target& gpu);

plan make_plan(const job& work, const target& gpu);

std::string describe(const plan& chosen);

/// The plan, and then each candidate with its cost.
std::string describe_choice(const job& work, const target& gpu);

/// What `choose` gave for an earlier job with the same layouts, or gives now.
plan remembered_plan(const request& asked, plan (*choose)(const request&));

/// The job's operand of the number that a nest gives it.
inline const job_operand& operand_of(const job& work, int number) {
  const i64 outputs = std::ssize(work.outputs);
  return number < outputs ? item(work.outputs, number) : item(work.inputs, number - outputs);
}

}  // namespace ndcuda::detail

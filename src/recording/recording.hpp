// Takes a thread's GPU work in place of running it, for `capture` or for a round of a loop.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "cuda/current.hpp"
#include "named/write_set.hpp"
#include "recording/recorded_storage.hpp"
#include "recording/step_watch.hpp"

namespace ndcuda::detail {

/// Device memory that a graph reads, and that is written afresh before each replay.
class replay_input {
 public:
  replay_input(const void* of_owner, storage_ptr in_memory)
      : owner(of_owner), memory(std::move(in_memory)) {}
  virtual ~replay_input() = default;

  /// Queues the write on the current stream.
  virtual void refresh() const = 0;

  const void* const owner;
  const storage_ptr memory;
};

class recording {
 public:
  /// With a stream `to_capture`, all goes into that stream's graph. Without one it is a loop's
  /// own, which runs what it has when anything comes that cannot be recorded.
  explicit recording(int device, timeline* to_capture = nullptr);
  recording(const recording&) = delete;
  recording& operator=(const recording&) = delete;
  ~recording();

  bool is_of_loop() const { return captured_line_ == nullptr; }
  bool is_open() const { return this_thread_target.capture == this; }
  int device() const { return device_; }

  /// These end it.
  unique_graph finish_graph();
  recorded_program finish_program();

  /// Those in a graph, where a loop counts with the steps that it is sure to take.
  std::int64_t kernels() const { return kernels_; }

  void keep(kept_statement statement);

  /// Other work is queued on this stream, between `begin_work` and `end_work`.
  timeline& line_for_work(int device);
  void begin_work();
  void end_work(std::span<const storage_use> uses);

  /// From now on, other code may queue work at any time, so nothing is held back.
  void hand_out_stream();
  bool has_handed_out_stream() const { return has_handed_out_stream_; }

  /// Calls `work` with no capture under way on this thread.
  void pause_for(const std::function<void()>& work);

  /// What follows goes into the loop's one part, whose steps each take `draws`.
  void open_loop(recorded_loop loop, draw_counts draws);
  std::size_t open_loops() const { return levels_.size(); }

  /// Ends the innermost loop. If it is not to repeat, what it holds runs only once.
  void close_loop(bool repeats);

  /// Ends every loop so, and runs a loop's own recording. `why` completes "it ...".
  void interrupt_loops(const char* operation, const char* why);

  /// The innermost loop's number for a step that is `ahead` of its part's first.
  node_ptr step_leaf(const scalar_bits& value, std::int64_t ahead);

  /// A uint64 `draw`, moved on by those that the open loops take in a replay's earlier steps.
  node_ptr with_earlier_steps(node_ptr draw, const std::shared_ptr<engine_state>& engine) const;

  /// Makes a `replayed` leaf mean its input here.
  void replay(const node_ptr& leaf) { replayed_.emplace(leaf->inputs[0].get(), leaf); }
  bool replays(const node& leaf) const { return replayed_.contains(leaf.inputs[0].get()); }

  recorded_storage memory;
  std::vector<std::shared_ptr<replay_input>> replay_inputs;
  recorded_writes writes;  ///< Only for `capture`: a loop's statements run as they were written.

 private:
  struct level {
    recorded_loop* loop;
    draw_counts draws;
    std::vector<node_ptr> steps;
  };

  recorded_block& open_block();
  void check_device(int device) const;
  void merge_within(recorded_block& block);
  void schedule();
  void add_to_graph();
  void add_to_graph_if_due();
  void close() noexcept;

  int device_;
  timeline* captured_line_;
  std::optional<capture_permit> permit_;
  std::optional<stream_capture> graph_;
  std::shared_ptr<timeline> line_for_calls_;
  std::optional<stream_capture> call_;

  recorded_block work_;
  std::vector<level> levels_;
  std::unordered_map<const node*, node_ptr> replayed_;
  std::exception_ptr failure_;  // that lost some work, even if the caller has caught it
  int open_submissions_ = 0;    // to the graph itself
  bool has_handed_out_stream_ = false;
  std::int64_t kernels_ = 0;
};

/// Whether the thread's recording computes a `replayed` leaf's input in place of its value.
bool is_replayed(const node& leaf);

/// These give false, and do nothing, unless the thread is recording work for that processor.
bool keep_statement(std::span<const assignment> statement, memory_kind where);
bool keep_statement(const node_ptr& effect, memory_kind where);

}  // namespace ndcuda::detail

// The results of `tune`, and the file that keeps them. See docs/tuning.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ndcuda {

/// One value for each parameter of a search.
struct tuning_variant {
  /// Throws `index_error` if there is no such parameter.
  std::int64_t operator[](std::string_view name) const;

  friend bool operator==(const tuning_variant&, const tuning_variant&) = default;

  std::vector<std::pair<std::string, std::int64_t>> values{};
};

/// How far a variant got.
enum class tuning_outcome { timed, wrong_result, launch_failed, compile_failed };

/// What became of one variant.
struct tuning_trial {
  friend bool operator==(const tuning_trial&, const tuning_trial&) = default;

  tuning_variant variant{};
  tuning_outcome outcome = tuning_outcome::timed;
  double seconds = 0;  ///< As in `timing_result`, and zero unless it was timed.
  double spread = 0;
  std::string note{};  ///< Why it was not timed.
};

/// One search. The GPU, kernel and problem identify it in a file.
struct tuning_table {
  /// The fastest trial that was timed. Throws `error` if none was.
  const tuning_trial& best() const;

  friend bool operator==(const tuning_table&, const tuning_table&) = default;

  std::string gpu{};          ///< Its name, as in `device_properties`.
  std::string kernel{};       ///< The name given to `tune`.
  std::string problem{};      ///< `tuning_options::problem`, and the arrays' types and layouts.
  std::string fingerprint{};  ///< Of the source, options and variants.
  std::int64_t bytes = 0;     ///< From `timing_options`.
  std::vector<tuning_trial> trials{};  ///< In the order tried.
};

/// As in "TILE=32 ROWS=8".
std::ostream& operator<<(std::ostream& out, const tuning_variant& variant);

/// A row for each trial, the fastest first.
std::ostream& operator<<(std::ostream& out, const tuning_table& table);

/// Every search in a file. Throws `file_error` if it is missing, damaged or of a newer version.
std::vector<tuning_table> load_tuning(const std::filesystem::path& path);

/// Adds a search to a file, in place of any for the same GPU, kernel and problem. A file that
/// `load_tuning` refuses is left as it is. Several processes may save to one file at once.
void save_tuning(const std::filesystem::path& path, const tuning_table& table);

}  // namespace ndcuda

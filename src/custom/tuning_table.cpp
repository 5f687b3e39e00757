// Prints, saves and loads searches. docs/tuning.md defines the format; every version of it that was
// ever written must stay readable.
#include "ndcuda/tuning_table.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <iomanip>

#include "base/text.hpp"
#include "io/files.hpp"

namespace ndcuda {
namespace detail {
namespace {

constexpr std::string_view tuning_magic = "ndcuda-tuning";
constexpr int tuning_version = 1;
constexpr std::array<std::string_view, 4> outcome_words = {"timed", "wrong_result", "launch_failed",
                                                           "compile_failed"};

std::string_view word_for(tuning_outcome outcome) {
  return outcome_words.at(static_cast<std::size_t>(outcome));
}

/// The shortest text that reads back exactly.
std::string exact_text(double value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

std::string tuning_file_text(const std::vector<tuning_table>& tables) {
  using std::quoted;
  std::string all = text(tuning_magic, ' ', tuning_version, '\n');
  for (const tuning_table& table : tables) {
    all += text("\nsearch\ngpu ", quoted(table.gpu), "\nkernel ", quoted(table.kernel),
                "\nproblem ", quoted(table.problem), "\nfingerprint ", quoted(table.fingerprint),
                "\nbytes ", table.bytes, '\n');
    for (const tuning_trial& trial : table.trials) {
      all += text("trial ", word_for(trial.outcome), ' ', exact_text(trial.seconds), ' ',
                  exact_text(trial.spread), ' ', quoted(trial.note), " {");
      for (const auto& [name, value] : trial.variant.values)
        all += text(' ', quoted(name), ' ', value);
      all += " }\n";
    }
    all += "end\n";
  }
  return all;
}

/// Failures throw `file_error` with the cause alone.
class tuning_parser {
 public:
  explicit tuning_parser(std::string_view contents) : all_(contents), rest_(contents) {}

  std::vector<tuning_table> tables() {
    if (next_word().empty()) return {};  // as `touch` or `mktemp` leaves it
    if (!accept(tuning_magic)) throw file_error("it is not a file of tuning results");
    const int version = number<int>("a version");
    if (version < 1) fail("a version from 1");
    if (version > tuning_version) {
      throw file_error(text("it is in version ", version,
                            " of the format, and this ndcuda reads up "
                            "to version ",
                            tuning_version, "; use a newer ndcuda"));
    }
    std::vector<tuning_table> found;
    while (!next_word().empty()) found.push_back(table());
    return found;
  }

 private:
  static constexpr std::string_view spaces = " \t\r\n";

  tuning_table table() {
    expect("search");
    tuning_table found = {field("gpu"), field("kernel"), field("problem"), field("fingerprint")};
    expect("bytes");
    found.bytes = number<std::int64_t>("a count of bytes");
    while (accept("trial")) found.trials.push_back(trial());
    expect("end");
    return found;
  }

  tuning_trial trial() {
    const auto* const outcome = std::ranges::find(outcome_words, next_word());
    if (outcome == outcome_words.end()) fail("an outcome");
    expect(*outcome);
    tuning_trial found = {{},
                          static_cast<tuning_outcome>(outcome - outcome_words.begin()),
                          number<double>("a time"),
                          number<double>("a spread"),
                          string()};
    expect("{");
    while (!accept("}")) {
      std::string name = string();
      found.variant.values.emplace_back(std::move(name), number<std::int64_t>("an integer"));
    }
    return found;
  }

  std::string field(std::string_view name) {
    expect(name);
    return string();
  }

  std::string string() {
    if (!next_word().starts_with('"')) fail("text in quotes");
    std::string found;
    for (std::size_t at = 1; at < rest_.size(); ++at) {
      if (rest_[at] == '"') {
        rest_.remove_prefix(at + 1);
        return found;
      }
      if (rest_[at] == '\\' && at + 1 < rest_.size()) ++at;
      found += rest_[at];
    }
    fail("a closing quote");
  }

  template <class T>
  T number(std::string_view what) {
    const std::string_view word = next_word();
    T value{};
    const auto [end, status] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (status != std::errc() || end != word.data() + word.size()) fail(what);
    if (std::is_floating_point_v<T> && (!std::isfinite(value) || value < 0)) fail(what);
    rest_.remove_prefix(word.size());
    return value;
  }

  /// It stays unread.
  std::string_view next_word() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(spaces), rest_.size()));
    return rest_.substr(0, rest_.find_first_of(spaces));
  }

  bool accept(std::string_view word) {
    if (next_word() != word) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void expect(std::string_view word) {
    if (!accept(word)) fail(text('"', word, '"'));
  }

  [[noreturn]] void fail(std::string_view wanted) const {
    const auto line = 1 + std::ranges::count(all_.substr(0, all_.size() - rest_.size()), '\n');
    throw file_error(text("line ", line, " should have ", wanted));
  }

  std::string_view all_;
  std::string_view rest_;
};

/// Keeps other savers out. It is on the folder, since each save replaces the file.
class folder_lock {
 public:
  explicit folder_lock(const std::filesystem::path& file) {
    std::error_code ignored;
    const auto folder = std::filesystem::weakly_canonical(std::filesystem::absolute(file), ignored);
    descriptor_ = open(folder.parent_path().c_str(), O_RDONLY | O_CLOEXEC);
    // Where there are no locks, a save is still whole, but one of two at once may be lost.
    while (flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) {
    }
  }
  folder_lock(const folder_lock&) = delete;
  folder_lock& operator=(const folder_lock&) = delete;
  ~folder_lock() {
    if (descriptor_ >= 0) close(descriptor_);
  }

 private:
  int descriptor_ = -1;
};

std::vector<std::string> table_row(const tuning_trial& trial, std::int64_t bytes) {
  std::vector<std::string> cells;
  cells.reserve(trial.variant.values.size() + 3);
  for (const auto& [name, value] : trial.variant.values) cells.push_back(text(value));
  const auto add = [&](double value, int decimals, const char* unit = "") {
    const bool is_timed = trial.outcome == tuning_outcome::timed;
    cells.push_back(is_timed ? text(std::fixed, std::setprecision(decimals), value, unit) : "-");
  };
  add(1e6 * trial.seconds, 1);
  add(100 * trial.spread, 1, "%");
  if (bytes > 0) add(1e-9 * static_cast<double>(bytes) / trial.seconds, 0);
  return cells;
}

bool ranks_before(const tuning_trial& a, const tuning_trial& b) {
  return std::pair(a.outcome, a.seconds) < std::pair(b.outcome, b.seconds);
}

}  // namespace
}  // namespace detail

using namespace detail;

std::int64_t tuning_variant::operator[](std::string_view name) const {
  for (const auto& [known, value] : values) {
    if (known == name) return value;
  }
  throw index_error(text("tuning_variant: there is no parameter ", name, " in ", *this));
}

const tuning_trial& tuning_table::best() const {
  const auto first = std::ranges::min_element(trials, ranks_before);
  if (first != trials.end() && first->outcome == tuning_outcome::timed) return *first;
  throw error(text("tuning_table::best: no variant of ", kernel, " was timed"));
}

std::ostream& operator<<(std::ostream& out, const tuning_variant& variant) {
  std::string line;
  for (const auto& [name, value] : variant.values) {
    line += text(line.empty() ? "" : " ", name, '=', value);
  }
  return out << line;
}

std::ostream& operator<<(std::ostream& out, const tuning_table& table) {
  std::vector<tuning_trial> trials = table.trials;
  std::ranges::stable_sort(trials, ranks_before);
  std::vector<std::vector<std::string>> rows(1);
  if (!trials.empty()) {
    for (const auto& [name, value] : trials[0].variant.values) rows[0].push_back(name);
  }
  rows[0].insert(rows[0].end(), {"us", "spread"});
  if (table.bytes > 0) rows[0].emplace_back("GB/s");
  for (const tuning_trial& trial : trials) rows.push_back(table_row(trial, table.bytes));

  std::vector<std::size_t> widths;
  for (const auto& cells : rows) {
    widths.resize(std::max(widths.size(), cells.size()));
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string all = text(table.kernel, " on ", table.gpu, ": ", table.problem, '\n');
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t i = 0; i < rows[row].size(); ++i) {
      all += text(std::setw(static_cast<int>(widths[i] + (i == 0 ? 0 : 2))), rows[row][i]);
    }
    if (row > 0 && trials[row - 1].outcome != tuning_outcome::timed) {
      all += text("  ", word_for(trials[row - 1].outcome), ": ", trials[row - 1].note);
    }
    all += '\n';
  }
  return out << all;
}

std::vector<tuning_table> load_tuning(const std::filesystem::path& path) {
  const std::string contents = read_text_file("load_tuning", path);
  return naming_file("load_tuning", path, [&] { return tuning_parser(contents).tables(); });
}

void save_tuning(const std::filesystem::path& path, const tuning_table& table) {
  const folder_lock lock(path);
  std::error_code unknown;
  std::vector<tuning_table> tables;
  if (std::filesystem::is_regular_file(path, unknown)) tables = load_tuning(path);
  std::erase_if(tables, [&](const tuning_table& each) {
    return each.gpu == table.gpu && each.kernel == table.kernel && each.problem == table.problem;
  });
  tables.push_back(table);
  const std::string contents = tuning_file_text(tables);
  naming_file("save_tuning", path, [&] {
    tuning_parser(contents).tables();  // a time of NaN must not make the other searches unreadable
    replacement_file file(path);
    file.append(std::as_bytes(std::span(contents)));
    file.commit();
  });
}

}  // namespace ndcuda

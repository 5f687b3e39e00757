#include "custom/tune.hpp"

#include <algorithm>
#include <iomanip>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "custom/build.hpp"
#include "custom/timing.hpp"
#include "io/files.hpp"
#include "jit/disk_cache.hpp"

namespace ndcuda::detail {
namespace {

/// More than this would take days, so it is a mistake.
constexpr std::size_t max_tuning_combinations = 10'000'000;

/// Of a compiler's log, the first error.
std::string gist_of(const std::string& message) {
  const std::size_t error_at = message.find("error", message.find('\n'));
  const std::size_t start = error_at == message.npos ? 0 : message.rfind('\n', error_at) + 1;
  return message.substr(start, message.find('\n', start) - start);
}

std::string problem_of(const tuning_options& options, const kernel_arguments& arguments) {
  std::string problem = options.problem;
  for (const kernel_operand& each : arguments.operands) {
    if (each.how == passing::value) continue;
    problem += text(problem.empty() ? "" : "; ", each.array.type, ' ', each.array.shape,
                    " strides ", each.array.strides);
  }
  return problem;
}

/// Also finds out now, and not after the search, if the file cannot be used.
std::optional<tuning_table> find_saved_search(const std::filesystem::path& file,
                                              const tuning_table& wanted) {
  std::error_code unknown;
  if (std::filesystem::exists(file, unknown)) {
    for (tuning_table& each : load_tuning(file)) {
      if (each.gpu == wanted.gpu && each.kernel == wanted.kernel &&
          each.problem == wanted.problem && each.fingerprint == wanted.fingerprint) {
        return std::move(each);
      }
    }
  }
  naming_file("tune", file, [&] { const replacement_file abandoned(file); });
  return std::nullopt;
}

/// Tries variants one at a time, and remembers the fastest.
class variant_search {
 public:
  variant_search(const std::string& source, const std::string& name,
                 std::span<const declared_parameter> parameters, const tuning_options& options,
                 const kernel_arguments& arguments, const tuned_arrays& arrays)
      : source_(source),
        name_(name),
        parameters_(parameters),
        options_(options),
        arguments_(arguments),
        arrays_(arrays) {}

  void restore() const {
    for (const tuned_output& each : arrays_.outputs) each.restore();
  }

  void run_reference() const {
    options_.reference();
    check_bindings();
    for (const tuned_output& each : arrays_.outputs) each.keep_as_expected();
    restore();
    if (!first_difference().empty()) return;
    throw error(text("tune: the reference changes nothing that ", name_,
                     " writes, so a variant that did nothing would pass; fill the outputs with "
                     "other values first"));
  }

  /// Without `is_timed` the variant is only checked, and counts as the fastest if it is right.
  tuning_trial attempt(const tuning_variant& variant, bool is_timed) {
    compile_for(variant);
    if (!code_) return {variant, tuning_outcome::compile_failed, 0, 0, gist_of(compile_failure)};
    try {
      return run(variant, is_timed);
    } catch (const cuda_error& failure) {
      if (!is_sticky(static_cast<cudaError_t>(failure.code()))) {
        return {variant, tuning_outcome::launch_failed, 0, 0, gist_of(failure.what())};
      }
      throw cuda_error(text("tune: ", name_, " with ", variant, " faulted: ", failure.what()),
                       failure.code());
    }
  }

  tuned_choice choice;
  std::string compile_failure;  ///< The last, in full.

 private:
  /// The kernel runs on the storage that the arguments had at the start.
  void check_bindings() const {
    const int position = arrays_.find_rebound();
    if (position == 0) return;
    throw error(text("tune: a callback gave argument ", position, " of ", name_,
                     " other storage, as a swap or another shape does; write into it with "
                     "nd::copy instead"));
  }

  void compile_for(const tuning_variant& variant) {
    program_options compilation = options_.compilation;
    for (const tuning_parameter& each : options_.defines) {
      compilation.defines.push_back(text(each.name, '=', variant[each.name]));
    }
    if (compilation.defines == defines_) return;
    defines_ = compilation.defines;
    compilation.instantiate.push_back(name_);
    code_.reset();
    try {
      code_.emplace(program(source_, std::move(compilation)), name_, parameters_);
    } catch (const compile_error& failure) {
      compile_failure = failure.what();
    }
    if (code_ && options_.set_up) options_.set_up(code_->source_program());
  }

  tuning_trial run(const tuning_variant& variant, bool is_timed) {
    const launch_config config = options_.config(variant);
    const untyped_call call(*code_, config);
    std::optional<stream_scope> scope;  // the clock must be on the kernel's stream
    if (config.stream) scope.emplace(*config.stream);

    timing_options timing = options_.timing;
    timing.before_each = [this] {
      restore();
      if (options_.timing.before_each) options_.timing.before_each();
      check_bindings();
    };
    timing.before_each();
    call.run(arguments_);
    if (std::string difference = first_difference(); !difference.empty()) {
      return {variant, tuning_outcome::wrong_result, 0, 0, std::move(difference)};
    }
    timing.bytes = 0;  // the table has no share of copy speed
    const timing_result time =
        is_timed ? measure([&] { call.run(arguments_); }, timing) : timing_result();
    if (!choice.code || time.seconds < best_seconds_) {
      best_seconds_ = time.seconds;
      choice.code = code_;
      choice.config = config;
    }
    return {variant, tuning_outcome::timed, time.seconds, time.spread, {}};
  }

  /// Empty if the outputs hold what the reference left.
  std::string first_difference() const {
    for (const tuned_output& each : arrays_.outputs) {
      if (const std::int64_t wrong = each.count_wrong(); wrong > 0) {
        return text("argument ", each.position, " differs from the reference in ", wrong,
                    wrong == 1 ? " element" : " elements");
      }
    }
    return {};
  }

  const std::string& source_;
  const std::string& name_;
  std::span<const declared_parameter> parameters_;
  const tuning_options& options_;
  const kernel_arguments& arguments_;
  const tuned_arrays& arrays_;

  std::optional<std::vector<std::string>> defines_;  // those of `code_`
  std::optional<untyped_kernel> code_;
  double best_seconds_ = 0;
};

void search_all(variant_search& search, tuning_table& table,
                const std::vector<tuning_variant>& variants, std::ostream* progress) {
  for (const tuning_variant& variant : variants) {
    const tuning_trial& trial = table.trials.emplace_back(search.attempt(variant, true));
    if (progress == nullptr) continue;
    const bool is_timed = trial.outcome == tuning_outcome::timed;
    *progress << text('[', table.trials.size(), '/', variants.size(), "] ", variant, ": ",
                      is_timed ? text(timing_result{trial.seconds, trial.spread}) : trial.note,
                      '\n')
              << std::flush;
  }
  if (search.choice.code) return;
  throw error(
      text("tune: no variant of ", table.kernel, " works\n", table, search.compile_failure));
}

/// Whether a saved search has a winner, and it still compiles and is right.
bool confirm_saved(variant_search& search, const tuning_table& saved,
                   const std::vector<tuning_variant>& variants) {
  return std::ranges::count(saved.trials, tuning_outcome::timed, &tuning_trial::outcome) > 0 &&
         std::ranges::count(variants, saved.best().variant) > 0 &&
         search.attempt(saved.best().variant, false).outcome == tuning_outcome::timed;
}

}  // namespace

std::vector<tuning_variant> variants_to_try(const tuning_options& options) {
  if (!options.config) throw error("tune: tuning_options::config is not set");
  if (!options.reference) throw error("tune: tuning_options::reference is not set");
  check_timing_options("tune", options.timing);
  std::vector<tuning_parameter> all = options.defines;
  all.insert(all.end(), options.parameters.begin(), options.parameters.end());
  std::set<std::string> names;
  std::size_t combinations = 1;
  tuning_variant variant;
  for (const auto& [name, values] : all) {
    if (!is_identifier(name)) throw error(text("tune: \"", name, "\" is not an identifier"));
    if (!names.insert(name).second) throw error(text("tune: two parameters are named ", name));
    if (values.empty()) throw error(text("tune: ", name, " has no values"));
    combinations *= values.size();
    if (combinations > max_tuning_combinations) {
      throw error(text("tune: there are more than ", max_tuning_combinations, " combinations"));
    }
    variant.values.emplace_back(name, 0);
  }

  std::vector<tuning_variant> variants;
  for (std::size_t number = 0; number < combinations; ++number) {
    for (std::size_t i = all.size(), rest = number; i-- > 0; rest /= all[i].values.size()) {
      variant.values[i].second = all[i].values[rest % all[i].values.size()];
    }
    if (!options.restriction || options.restriction(variant)) variants.push_back(variant);
  }
  if (variants.empty()) {
    throw error(text("tune: the restriction allows none of the ", combinations, " combinations"));
  }
  return variants;
}

std::string fingerprint_of_search(const std::string& source, const tuning_options& options,
                                  const std::vector<tuning_variant>& variants) {
  const program_options& compilation = options.compilation;
  std::uint64_t hash = checksum(source);
  const auto add = [&hash](const std::string& part) { hash = checksum(part, hash); };
  add(scan_includes(source, compilation).fingerprint);
  for (const std::string& define : compilation.defines) add("-D" + define);
  for (const std::string& flag : compilation.flags) add(flag);
  for (const auto& [name, contents] : compilation.headers) add(name + '\0' + contents);
  for (const tuning_variant& variant : variants) add(text(variant));
  add(text(compilation.architecture, ' ', options.timing.flush_l2));
  return text(std::hex, std::setw(16), std::setfill('0'), hash);
}

tuned_choice run_search(const std::string& source, const std::string& name,
                        std::span<const declared_parameter> parameters,
                        const tuning_options& options, const kernel_arguments& arguments,
                        const tuned_arrays& arrays) {
  const std::vector<tuning_variant> variants = variants_to_try(options);
  refuse_in_capture("tune");
  for (const kernel_operand& each : arguments.operands) {
    if (each.how != passing::value || each.what != use::write) continue;
    throw error(text("tune: argument ", each.position, " is a surface, which cannot be restored"));
  }
  if (arrays.outputs.empty()) {
    throw error(text("tune: ", name, " writes no array that could be checked"));
  }
  tuning_table table = {device::current().properties().name, name, problem_of(options, arguments),
                        fingerprint_of_search(source, options, variants), options.timing.bytes};
  std::optional<tuning_table> saved;
  if (!options.file.empty()) saved = find_saved_search(options.file, table);

  variant_search search(source, name, parameters, options, arguments, arrays);
  try {
    search.run_reference();
    search.choice.was_loaded = saved && confirm_saved(search, *saved, variants);
    if (!search.choice.was_loaded) search_all(search, table, variants, options.progress);
  } catch (...) {
    try {
      search.restore();
    } catch (const cuda_error&) {
      // After a fault nothing can be restored, so ignore this in favour of the first error.
    }
    throw;
  }
  search.restore();
  if (!search.choice.was_loaded && !options.file.empty()) save_tuning(options.file, table);
  search.choice.table = std::move(search.choice.was_loaded ? *saved : table);
  return std::move(search.choice);
}

}  // namespace ndcuda::detail

#include "graph/fold_steps.hpp"

#include <map>
#include <string>
#include <tuple>

#include "base/fork_safe_mutex.hpp"
#include "base/integers.hpp"
#include "base/text.hpp"
#include "ndcuda/detail/operation.hpp"

namespace ndcuda::detail {
namespace {

bool is_plain(const operation& fold) { return fold.custom != nullptr || fold.fold->is_plain; }

int words_in_state(const operation& fold) { return (fold.fold->state_size + 7) / 8; }

/// One of the functors in detail/ops/unrolled.hpp, or the conversion of a plain fold's elements.
struct fold_step {
  enum class kind : std::uint8_t { converted, combined, partly_folded, folded };
  static constexpr int from_states = -1;

  kind what;
  int arity;
  int first = 0;   // the position of its first element, or `from_states`
  int number = 0;  // the word that it gives, or the elements in the whole fold
};

class step_writer {
 public:
  step_writer(job_builder& into, const job& source, const instruction& fold,
              const std::function<int(int)>& element)
      : into_(into), source_(source), fold_(fold), op_(*fold.op), element_(element) {}

  int add_plain(int first, int count) {
    if (count > 1) {
      const int earlier = add_plain(first, count / 2);
      const int later = add_plain(first + count / 2, count - count / 2);
      return into_.add_step(op_.custom != nullptr ? *op_.custom->combine
                                                  : operation_of({fold_step::kind::combined, 2}),
                            {earlier, later, -1});
    }
    const int value = element_(first);
    if (element_type() == op_.result) return value;
    return into_.add_step(operation_of({fold_step::kind::converted, 1}), {value, -1, -1});
  }

  int add_through_states(int count) {
    auto [step, arguments] = state_of(0, count);
    step.what = fold_step::kind::folded;
    step.number = count;
    return into_.add_step(operation_of(step), arguments);
  }

 private:
  dtype element_type() const { return item(source_.program, fold_.arguments[0]).type; }

  /// The step that gives the first word of some elements' state, whose arguments this adds.
  std::pair<fold_step, argument_list> state_of(int first, int count) {
    // Only a fold that locates has a use for the position, so the others can share an operation.
    fold_step step = {fold_step::kind::partly_folded, 0, op_.arity > 1 ? first : 0};
    argument_list arguments;
    arguments.fill(-1);
    if (count <= max_arity) {
      for (; step.arity < count; ++step.arity)
        item(arguments, step.arity) = element_(first + step.arity);
      return {step, arguments};
    }
    step.first = fold_step::from_states;
    const int words = words_in_state(op_);
    const int parts = std::min(max_arity / words, static_cast<int>(divide_up(count, max_arity)));
    for (int part = 0; part < parts; ++part) {
      const int begin = count * part / parts;
      auto [word, its_arguments] = state_of(first + begin, count * (part + 1) / parts - begin);
      for (; word.number < words; ++word.number)
        item(arguments, step.arity++) = into_.add_step(operation_of(word), its_arguments);
    }
    return {step, arguments};
  }

  std::string functor_of(const fold_step& step) const {
    std::string fold = text("folds::", op_.name, "<", type_name(element_type()));
    if (op_.arity > 1)
      fold += text(", ", type_name(item(source_.program, fold_.arguments[1]).type));
    fold += ">";
    if (step.what == fold_step::kind::combined) return text("combined<", fold, ">");
    return text(step.what == fold_step::kind::folded ? "folded<" : "partly_folded<",
                step.first == fold_step::from_states
                    ? text("ops::from_states<", fold, ">")
                    : text("ops::from_elements<", fold, ", ", step.first, ">"),
                ", ", step.number, ">");
  }

  const operation& operation_of(const fold_step& step) const {
    using key = std::tuple<std::uint64_t, fold_step::kind, int, int, int>;
    // Never destroyed, since a statement may run in a destructor.
    static auto* const known = new std::map<key, std::pair<std::string, operation>>;
    const std::scoped_lock lock(fork_safe_mutex<step_writer>());
    const key wanted = {op_.id, step.what, step.arity, step.first, step.number};
    if (const auto found = known->find(wanted); found != known->end()) return found->second.second;

    const bool converts = step.what == fold_step::kind::converted;
    std::string functor = converts ? ops::cast::name : functor_of(step);
    auto& [name, made] = (*known)[wanted];
    name = std::move(functor);
    made.name = name.c_str();
    made.header = converts ? ops::cast::header : op_.header;
    made.result = step.what == fold_step::kind::partly_folded ? dtype::uint64 : op_.result;
    made.id = operation_id(made.name, {made.result, element_type()});
    made.arity = step.arity;
    if (converts) made.run_on_host = op_.run_on_host;
    if (step.what == fold_step::kind::combined) made.run_on_host = op_.fold->combine;
    return made;
  }

  job_builder& into_;
  const job& source_;
  const instruction& fold_;
  const operation& op_;
  const std::function<int(int)>& element_;
};

}  // namespace

bool has_steps(const operation& fold, std::int64_t count, bool on_gpu) {
  return is_plain(fold) ||
         (on_gpu && (count <= max_arity || 2 * words_in_state(fold) <= max_arity));
}

int add_fold_steps(job_builder& into, const job& source, const instruction& fold, int count,
                   const std::function<int(int)>& element) {
  step_writer steps(into, source, fold, element);
  return is_plain(*fold.op) ? steps.add_plain(0, count) : steps.add_through_states(count);
}

}  // namespace ndcuda::detail

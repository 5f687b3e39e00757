#include "profile/formulas.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "graph/job.hpp"
#include "ordering/use_list.hpp"

namespace ndcuda::detail {
namespace {

struct infix {
  std::string_view name;
  const char* sign;
  int strength;
};

constexpr std::array infixes = std::to_array<infix>({
    {"logical_or", " || ", 1},
    {"logical_and", " && ", 2},
    {"bitwise_or", " | ", 3},
    {"bitwise_xor", " ^ ", 4},
    {"bitwise_and", " & ", 5},
    {"equal", " == ", 6},
    {"not_equal", " != ", 6},
    {"less", " < ", 7},
    {"less_equal", " <= ", 7},
    {"greater", " > ", 7},
    {"greater_equal", " >= ", 7},
    {"add", " + ", 8},
    {"subtract", " - ", 8},
    {"multiply", " * ", 9},
    {"divide", " / ", 9},
    {"modulo", " % ", 9},
});

class formula_writer {
 public:
  std::string write(std::span<const assignment> statement) && {
    for (const auto& [destination, value] : statement) {
      if (!out_.empty()) out_ += "; ";
      const bool is_effect =
          value->what == node::kind::operation && value->inputs[0]->what == node::kind::target;
      out_ += text(is_effect ? value->inputs[0]->inputs[0]->type : value->type, " ");
      if (destination.owner != nullptr) {
        add_letter(destination.owner->get());
        out_ += " = ";
      }
      add(*value);
    }
    if (out_.size() > max_length) out_.replace(max_length - 3, out_.npos, "...");
    return std::move(out_);
  }

 private:
  static constexpr std::size_t max_length = 80;

  void add_letter(const storage* memory) {
    constexpr std::string_view letters = "abcdefghjklmnopqrtuvwxyz";
    const auto number = static_cast<std::size_t>(std::ranges::find(seen_, memory) - seen_.begin());
    if (number == seen_.size()) seen_.push_back(memory);
    out_ += letters[number % letters.size()];
  }

  /// It is put in brackets if it binds less strongly than `least`.
  void add(const node& value, int least = 0) {
    if (out_.size() > max_length) return;
    if (++depth_ > max_length) {
      out_ += "...";
    } else if (value.op != nullptr) {
      add_call(value, least);
    } else if (value.memory) {
      add_letter(value.memory.get());
    } else if (value.what == node::kind::index) {
      out_ += 'i';
    } else if (value.inputs[0] && value.what != node::kind::replayed) {
      add(*value.inputs[0], least);
    } else {
      out_ += 's';
    }
    --depth_;
  }

  void add_call(const node& value, int least) {
    const operation& op = *value.op;
    std::string_view name = public_name(op);
    name = name.substr(0, name.find('<'));
    const auto inputs = std::span(value.inputs).first(static_cast<std::size_t>(op.arity));
    const bool is_ours = op.custom == nullptr && !value.is_fold();
    if (const auto* const known = std::ranges::find(infixes, name, &infix::name);
        is_ours && known != infixes.end()) {
      if (known->strength < least) out_ += '(';
      add(*inputs[0], known->strength);
      out_ += known->sign;
      add(*inputs[1], known->strength + 1);
      if (known->strength < least) out_ += ')';
    } else if (is_ours && name == "report_fault") {
      add(*inputs[0], least);
    } else if (is_ours && (name == "load_at" || name == "store_at" || name == "add_at")) {
      add(*inputs[0]);
      out_ += name == "load_at" ? "[...]" : name == "store_at" ? "[...] = " : "[...] += ";
      if (name != "load_at") add(*inputs.back());
    } else {
      out_ += is_ours && name == "cast" ? text(value.type) : std::string(name);
      out_ += '(';
      // The operands of random numbers, and a fold's positions, are not the user's.
      const bool is_random = is_ours && op.header == std::string_view("random");
      const std::size_t shown = is_random ? 0 : value.is_fold() ? 1 : inputs.size();
      for (std::size_t i = 0; i < shown; ++i) {
        if (i > 0) out_ += ", ";
        add(*inputs[i]);
      }
      out_ += ')';
    }
  }

  std::string out_;
  std::vector<const storage*> seen_;
  std::size_t depth_ = 0;
};

/// The bytes of several views. Those of one storage count for no more than the range that they
/// span.
class traffic {
 public:
  void add(const array_ref& array, double most_elements) {
    if (array.owner == nullptr) return;
    double elements = 1;
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis)
      elements *= array.strides[axis] == 0 ? 1 : static_cast<double>(array.shape[axis]);
    auto& [bytes, range] = by_storage_[array.owner->get()];
    bytes += std::min(elements, most_elements) * size_of(array.type);
    range = range.joined(range_of(array.data, array.type, array.shape, array.strides.data()));
  }

  double bytes() const {
    double total = 0;
    for (const auto& [memory, used] : by_storage_)
      total += std::min(used.first, static_cast<double>(used.second.end - used.second.begin));
    return total;
  }

 private:
  std::map<const storage*, std::pair<double, byte_range>> by_storage_;
};

template <class Visit>
void for_each_node_of(std::span<const assignment> statement, const Visit& visit) {
  for (const assignment& part : statement) {
    find_node(*part.value, [&](const node& each) {
      visit(each);
      return false;
    });
  }
}

}  // namespace

std::string formula_of(std::span<const assignment> statement) {
  return formula_writer().write(statement);
}

double bytes_moved_by(std::span<const assignment> statement) {
  // An indexed read or write may reach only a little of its array.
  const auto most = static_cast<double>(element_count(largest_shape(statement)));
  traffic read;
  traffic written;
  for (const assignment& part : statement) written.add(part.destination, most);
  for_each_node_of(statement, [&](const node& each) {
    if (each.memory && !each.is_texture()) read.add(ref_of(each), most);
  });
  return read.bytes() + written.bytes();
}

int_span largest_shape(std::span<const assignment> statement) {
  int_span largest = statement.front().value->shape();
  const auto consider = [&](int_span shape) {
    if (element_count(shape) > element_count(largest)) largest = shape;
  };
  for (const assignment& part : statement) consider(part.destination.shape);
  for_each_node_of(statement, [&](const node& each) {
    if (each.is_fold()) consider(each.inputs[0]->shape());
  });
  return largest;
}

}  // namespace ndcuda::detail

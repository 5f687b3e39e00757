// Random programs of named expressions, writes and swaps, against a reference that is eager.
#include <deque>
#include <memory>
#include <random>
#include <string>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

constexpr int side = 4;
constexpr int buffer_count = 3;

using wrapping = std::uint64_t;  // it wraps, so no program overflows
using cell_set = std::uint64_t;  // a bit for each element of each buffer

struct eager_element {
  wrapping value = 0;
  cell_set reads = 0;
};

/// Its extents are `side` or 1, and it broadcasts.
struct eager_grid {
  template <class Make>
  eager_grid(int row_count, int column_count, const Make& make)
      : rows(row_count), columns(column_count) {
    for (int i = 0; i < rows * columns; ++i) elements.push_back(make(i / columns, i % columns));
  }

  const eager_element& at(int row, int column) const {
    const int place = row % rows * columns + column % columns;
    return elements.at(static_cast<std::size_t>(place));
  }

  cell_set reads() const {
    cell_set all = 0;
    for (const eager_element& each : elements) all |= each.reads;
    return all;
  }

  numbers values() const {
    numbers all;
    for (const eager_element& each : elements) all.emplace_back(each.value);
    return all;
  }

  int rows;
  int columns;
  std::vector<eager_element> elements;
};

/// What the rules say of one name. A save hides some operands from later writes, and which is not
/// promised, so from then on only the weaker of each pair of facts is known.
struct name_history {
  cell_set reads = 0;
  std::vector<std::shared_ptr<name_history>> parts;
  bool is_reduction = false;
  bool has_reduction = false;
  bool may_be_saved = false;
  bool may_be_used = false;
  bool is_used = false;
  bool may_be_stale = false;
  bool is_stale = false;

  void note_use(bool is_sure) {
    if (may_be_used && (is_used || !is_sure)) return;
    may_be_used = true;
    is_used = is_sure;
    for (const auto& part : parts) part->note_use(is_sure && !may_be_saved && !part->may_be_saved);
  }

  void note_write(bool is_seen) {
    if (is_reduction || !is_used) may_be_saved = true;
    if (is_reduction || !is_seen) return;
    may_be_stale = may_be_stale || may_be_used;
    is_stale = is_stale || (is_used && !may_be_saved);
  }
};

template <class Space>
class random_program {
  using matrix = nd::ndarray<wrapping, 2, Space>;
  using lazy = nd::expr<wrapping, 2, Space>;

  struct value_pair {
    lazy actual;
    eager_grid expected;
    std::shared_ptr<name_history> history = std::make_shared<name_history>();
  };

  /// A row, a column or all of a buffer.
  struct window {
    int cell(int i, int j) const { return (buffer * side + row + i) * side + column + j; }

    nd::ndview<wrapping, 2, Space> elements;
    int buffer, row, rows, column, columns;
  };

 public:
  explicit random_program(unsigned seed) : random_(seed) {
    for (int number = 0; number < buffer_count; ++number) {
      arrays_.emplace_back(counting<Space, wrapping>({side, side}) +
                           wrapping(number * side * side));
      buffers_.push_back(number);
    }
    for (wrapping cell = 0; cell < cells_.size(); ++cell) cells_.at(cell) = cell;
  }

  void run(int steps) {
    for (int step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
      SCOPED_TRACE(step);
      const int choice = below(12);
      if (choice < 4) {
        names_.push_back(new_value());
      } else if (choice < 7) {
        write_value();
      } else if (choice == 7) {
        write_otherwise();
      } else if (choice == 8) {
        swap_arrays();
      } else if (!names_.empty()) {
        check(any_name());
      }
      if (names_.size() > 5) names_.erase(names_.begin() + below(6));
    }
    for (const value_pair& each : names_) check(each);
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const auto first = cells_.begin() + std::ptrdiff_t{buffers_[i]} * side * side;
      EXPECT_TRUE(holds(arrays_[i], numbers(first, first + std::ptrdiff_t{side} * side)));
    }
  }

  int values_after_writes = 0;
  int refusals = 0;
  int exact_counts = 0;

 private:
  int below(std::size_t count) { return static_cast<int>(random_() % count); }
  const value_pair& any_name() { return names_.at(random_() % names_.size()); }
  wrapping& cell_at(int cell) { return cells_.at(static_cast<std::size_t>(cell)); }

  window window_of(int rows, int columns) {
    const std::size_t number = random_() % arrays_.size();
    const int row = rows == 1 ? below(side) : 0;
    const int column = columns == 1 ? below(side) : 0;
    const nd::ndview<wrapping, 2, Space> whole =
        below(4) == 0 ? nd::adapt<Space>(arrays_[number].data(), {side, side})
                      : nd::ndview(arrays_[number]);
    return {nd::view(whole, nd::range(row, row + rows), nd::range(column, column + columns)),
            buffers_[number],
            row,
            rows,
            column,
            columns};
  }

  int any_extent() { return below(2) == 0 ? 1 : side; }

  value_pair read(const window& place) {
    return {place.elements, {place.rows, place.columns, [&](int i, int j) {
                               const int cell = place.cell(i, j);
                               return eager_element{cell_at(cell), cell_set{1} << cell};
                             }}};
  }

  value_pair any_operand() {
    if (!names_.empty() && below(2) == 0) return any_name();
    const int rows = any_extent();
    return read(window_of(rows, any_extent()));
  }

  static value_pair built_on(std::initializer_list<value_pair> parts, const lazy& actual,
                             eager_grid expected) {
    value_pair made = {actual, std::move(expected)};
    name_history& history = *made.history;
    history.reads = made.expected.reads();
    for (const value_pair& part : parts) {
      history.parts.push_back(part.history);
      history.has_reduction = history.has_reduction || part.history->has_reduction;
      history.may_be_saved = history.may_be_saved || part.history->may_be_saved;
      history.may_be_stale = history.may_be_stale || part.history->may_be_stale;
      history.is_stale = history.is_stale || part.history->is_stale;
    }
    return made;
  }

  static value_pair combined(const value_pair& a, const value_pair& b) {
    const eager_grid& x = a.expected;
    const eager_grid& y = b.expected;
    return built_on({a, b}, a.actual * wrapping{3} + b.actual,
                    {std::max(x.rows, y.rows), std::max(x.columns, y.columns), [&](int i, int j) {
                       return eager_element{x.at(i, j).value * 3 + y.at(i, j).value,
                                            x.at(i, j).reads | y.at(i, j).reads};
                     }});
  }

  value_pair new_value() {
    const value_pair a = any_operand();
    const eager_grid& x = a.expected;
    const int choice = below(7);
    if (choice == 0) {
      const int row = below(static_cast<std::size_t>(x.rows));
      return built_on({a}, nd::view(a.actual, nd::range(row, row + 1)),
                      {1, x.columns, [&](int, int j) { return x.at(row, j); }});
    }
    if (choice == 1) {
      return built_on({a}, nd::transpose(a.actual),
                      {x.columns, x.rows, [&](int i, int j) { return x.at(j, i); }});
    }
    if (choice == 2 && x.rows == side) {
      value_pair rolled = built_on({a}, nd::roll(a.actual, 1, 0),
                                   {side, x.columns, [&](int i, int j) {
                                      return eager_element{x.at(i + side - 1, j).value, x.reads()};
                                    }});
      rolled.history->may_be_saved = true;  // a slice of it may or may not read every element
      return rolled;
    }
    if (choice > 4) return combined(a, any_operand());
    value_pair total =
        built_on({a}, nd::sum(a.actual, 1, nd::keep_dims), {x.rows, 1, [&](int i, int) {
                                                              wrapping sum = 0;
                                                              for (int j = 0; j < x.columns; ++j)
                                                                sum += x.at(i, j).value;
                                                              return eager_element{sum, x.reads()};
                                                            }});
    total.history->is_reduction = total.history->has_reduction = true;
    return total;
  }

  /// Whether the statement ran. It must throw where the rules say so, and only where they allow it.
  template <class Statement>
  bool try_using(const value_pair& value, const Statement& statement) {
    try {
      statement();
    } catch (const nd::stale_error&) {
      EXPECT_TRUE(value.history->may_be_stale);
      ++refusals;
      return false;
    }
    EXPECT_FALSE(value.history->is_stale);
    value.history->note_use(true);
    return true;
  }

  void check(const value_pair& value) {
    const bool gave_values =
        try_using(value, [&] { EXPECT_TRUE(holds(value.actual, value.expected.values())); });
    if (gave_values && value.history->may_be_saved) ++values_after_writes;
  }

  /// Gives whether a name may have been saved.
  bool store(const window& place, const eager_grid& values, bool is_seen = true) {
    const cell_set written = read(place).expected.reads();
    for (int i = 0; i < place.rows; ++i) {
      for (int j = 0; j < place.columns; ++j) cell_at(place.cell(i, j)) = values.at(i, j).value;
    }
    return note_write(written, is_seen);
  }

  bool note_write(cell_set written, bool is_seen) {
    bool may_save = false;
    for (const value_pair& each : names_) {
      name_history& history = *each.history;
      if ((history.reads & written) == 0 || history.is_stale) continue;
      may_save = may_save || history.is_reduction || !history.is_used;
      history.note_write(is_seen);
    }
    return may_save;
  }

  void write_value() {
    const value_pair source = any_operand();
    const int rows = std::max(source.expected.rows, any_extent());
    const window place = window_of(rows, std::max(source.expected.columns, any_extent()));
    const value_pair value = combined(source, below(2) == 0 ? read(place) : source);
    std::string plan;
    nd::statistics cost;
    if (!try_using(value, [&] {
          plan = nd::explain(place.elements, value.actual);
          cost = cost_of([&] { place.elements = value.actual; });
        })) {
      return;
    }
    if (store(place, value.expected) || value.history->has_reduction) return;
    EXPECT_EQ(cost.launches, std::stoi(plan));
    ++exact_counts;
  }

  void write_otherwise() {
    const wrapping filler = random_();
    const eager_grid filled(1, 1, [&](int, int) { return eager_element{filler, 0}; });
    const int choice = below(4);
    const int rows = any_extent();
    const window place = window_of(rows, any_extent());
    if (choice == 0) {
      nd::copy(place.elements, nd::host_ndarray<wrapping, 0>(filler));
    } else if (choice == 1) {
      nd::put(place.elements, nd::arange(place.rows), filler, 0);
    } else if constexpr (std::is_same_v<Space, nd::space::host>) {
      // An unseen write would change what has been used, so only the rest stay.
      std::erase_if(names_, [](const value_pair& each) {
        return each.history->may_be_used && !each.history->is_reduction;
      });
      for (wrapping& each : place.elements) each = filler;
      note_write(~cell_set{0}, false);
    } else {
      place.elements.fill(filler);
    }
    store(place, filled);
  }

  void swap_arrays() {
    const std::size_t other = 1 + random_() % (arrays_.size() - 1);
    std::swap(arrays_[0], arrays_[other]);
    std::swap(buffers_[0], buffers_[other]);
  }

  std::mt19937_64 random_;
  std::vector<matrix> arrays_;
  std::vector<int> buffers_;  // of each array
  std::array<wrapping, std::size_t{buffer_count} * side * side> cells_{};
  std::deque<value_pair> names_;
};

template <class Space>
using NamedPrograms = InSpace<Space>;
TYPED_TEST_SUITE(NamedPrograms, BothProcessors);

TYPED_TEST(NamedPrograms, GiveEagerValuesOrThrowWhereTheRulesSay) {
  constexpr bool is_host = std::is_same_v<TypeParam, nd::space::host>;
  constexpr unsigned programs = is_host ? 1000 : 3;  // the GPU compiles most statements
  int values_after_writes = 0;
  int refusals = 0;
  int exact_counts = 0;
  for (unsigned seed = 0; seed < programs && !this->HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    random_program<TypeParam> program(seed);
    program.run(50);
    values_after_writes += program.values_after_writes;
    refusals += program.refusals;
    exact_counts += program.exact_counts;
  }
  EXPECT_GT(values_after_writes, programs);
  EXPECT_GT(exact_counts, programs);
  EXPECT_GT(refusals, is_host ? programs : 0);
}

}  // namespace

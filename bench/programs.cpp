// The example programs, against the same programs in plain CuPy, on the same inputs.
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "cases/timing.hpp"
#include "examples/black_scholes.hpp"
#include "examples/conjugate_gradient.hpp"
#include "examples/image_prep.hpp"
#include "examples/kmeans.hpp"
#include "examples/wave.hpp"
#include "ndcuda/npy.hpp"
#include "report.hpp"
#ifdef NDCUDA_BENCH_FFT
#include "examples/radar.hpp"
#endif

namespace bench {
namespace {

namespace nd = ndcuda;
using nd::random::rand;

/// One program, whose inputs and answer pass to and from Python as files.
class contest {
 public:
  contest(std::string name, double least_speedup)
      : name_(std::move(name)), least_speedup_(least_speedup) {
    std::string pattern = std::filesystem::temp_directory_path() / "ndcuda-program-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
    folder_ = pattern;
  }
  contest(const contest&) = delete;
  contest& operator=(const contest&) = delete;
  ~contest() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  template <class... Inputs>
  void share(const Inputs&... inputs) const {
    int number = 0;
    (nd::dump_npy(folder_ / (std::to_string(number++) + ".npy"), inputs), ...);
  }

  /// The answers may differ by `tolerance` times the largest element.
  template <class Answer>
  measurement run(std::string label, const Answer& answer, double tolerance,
                  const std::function<void()>& program) const {
    const auto timed = [&] {
      nd::synchronize();
      return wall_seconds([&] {
        program();
        nd::synchronize();
      });
    };
    timed();
    const auto ours = nd::eval(answer);
    std::vector<double> times(batches);
    for (double& each : times) each = timed();
    const double seconds = median(times);

    double rival_seconds = 0;
    if (run_cupy()) {
      using type = typename Answer::value_type;
      const auto theirs =
          nd::load_npy<type, Answer::rank, nd::space::device>(folder_ / "result.npy");
      if (!(nd::norm_linf(ours - theirs) <= tolerance * nd::norm_linf(ours)).item()) {
        throw std::runtime_error("the answer differs from CuPy's");
      }
      rival_seconds = nd::load_npy<double, 0, nd::space::host>(folder_ / "seconds.npy").item();
    } else {
      label += "; CuPy is not installed";
    }
    const double speedup = rival_seconds / seconds;
    return {{seconds},
            std::move(label),
            {{"ms", 1e3 * seconds, 3},
             {"cupy_ms", 1e3 * rival_seconds, 3},
             {"speedup", speedup, 1},
             {"target", least_speedup_, 1}},
            speedup >= least_speedup_};
  }

 private:
  bool run_cupy() const {
    const std::string command = "python3 '" NDCUDA_BENCH_SOURCE_DIR "/programs/with_cupy.py' " +
                                name_ + " '" + folder_.string() + "'";
    // NOLINTNEXTLINE(bugprone-command-processor): the benchmark makes every part of the command
    const int status = std::system(command.c_str());
    const int no_cupy = 77;
    const int no_python = 127;
    if (WEXITSTATUS(status) == no_cupy || WEXITSTATUS(status) == no_python) return false;
    if (status != 0) throw std::runtime_error("failed: " + command);
    return true;
  }

  std::string name_;
  double least_speedup_;
  std::filesystem::path folder_;
};

measurement race_wave(const contest& race) {
  const auto start = rand<float>({2048, 2048});
  const auto speed = rand<float>({2048, 2048}, 0.3F, 0.5F);
  race.share(start, speed);
  example::wave water(start, speed);
  return race.run("2048x2048, 100 steps", water.height(), 1e-4, [&] { water.advance(10); });
}

measurement race_black_scholes(const contest& race) {
  constexpr int count = 1 << 23;
  const example::options book = {rand<float>({count}, 80, 120), rand<float>({count}, 80, 120),
                                 rand<float>({count}, 0.25, 2)};
  race.share(book.spot, book.strike, book.years);
  example::options::prices calls;
  example::options::prices puts;
  return race.run("2^23 options, and 64 x 2^20 paths", puts, 1e-5, [&] {
    book.price(calls, puts);
    static_cast<void>(book.simulate_calls(64, 1 << 20));
  });
}

measurement race_kmeans(const contest& race) {
  const auto start = nd::eval(rand<float>({16, 8}, -10, 10));
  const auto points =
      nd::eval(nd::tile(start, {1 << 16, 1}) + nd::random::randn<float>({1 << 20, 8}));
  race.share(points, start);
  auto centres = start;
  return race.run("2^20 points, 8 axes, 16 centres, 10 rounds", centres, 1e-3, [&] {
    centres = start;
    for (int round = 0; round < 10; ++round) example::move_centres(centres, points);
  });
}

measurement race_image_prep(const contest& race) {
  constexpr int count = 128;
  const auto images = nd::eval(nd::random::bits<std::uint8_t>({count, 360, 480, 3}));
  const example::crops cut = {rand<float>({count}, 0, 30), rand<float>({count}, 0, 150),
                              rand<float>({count}, 200, 330), rand<float>({count}) < 0.5};
  const nd::device_ndarray<float, 1> mean = {124, 116, 104};
  const nd::device_ndarray<float, 1> deviation = {58, 57, 57};
  race.share(images, cut.top, cut.left, cut.size, cut.is_flipped, mean, deviation);
  auto batch = nd::device_ndarray<nd::half, 4>::from_shape({count, 3, 224, 224});
  return race.run("128 images of 360x480 to 224x224", batch, 2e-3,
                  [&] { example::prepare(batch, images, cut, mean, deviation); });
}

measurement race_conjugate_gradient(const contest& race) {
  using example::poisson_solver;
  const poisson_solver::grid load = rand<double>({2048, 2048});
  race.share(load);
  poisson_solver solver(load);
  return race.run("2048x2048 double, 50 iterations", solver.solution(), 1e-9, [&] {
    solver = poisson_solver(load);
    for (int i = 0; i < 50; ++i) solver.iterate();
  });
}

#ifdef NDCUDA_BENCH_FFT
measurement race_radar(const contest& race) {
  using sample = example::radar::sample;
  const auto pulse = nd::random::randn<sample>({256});
  const auto echoes = nd::eval(nd::random::randn<sample>({16, 129, 8192}));
  race.share(pulse, echoes);
  example::radar set(pulse, echoes.shape(2));
  return race.run("16 channels, 129 pulses, 8192 samples", set.power, 1e-4,
                  [&] { set.look(echoes); });
}
#endif

void add_program(const std::string& name, double least_speedup,
                 measurement (*race)(const contest&)) {
  add_row({"Whole programs, against plain CuPy", true}, "program/" + name, [=] {
    nd::random::seed(1);
    return race(contest(name, least_speedup));
  });
}

}  // namespace

void add_program_rows() {
  add_program("wave", 2, race_wave);
  add_program("black_scholes", 2, race_black_scholes);
  add_program("kmeans", 2, race_kmeans);
  add_program("image_prep", 2, race_image_prep);
  add_program("conjugate_gradient", 2, race_conjugate_gradient);
#ifdef NDCUDA_BENCH_FFT
  add_program("radar", 1.2, race_radar);
#endif
}

}  // namespace bench

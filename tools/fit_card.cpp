// Fits a card's constants to what time_kernels printed, from those that it has, and prints its new
// file. docs/performance.md has the method.
//
//   fit_card TARGET SPECS TIMINGS CARD [KEY...]   with keys, only those constants
#include <cmath>
#include <nlohmann/json.hpp>

#include "plan/gemm/cost.hpp"
#include "plan/gemm/gemm_plan.hpp"
#include "timing.hpp"
#include "tool.hpp"

namespace mmagen {
namespace {

/// The kernels that were timed at one shape, and their nanoseconds.
struct Race {
  std::string spec;
  GemmShape shape;
  std::vector<std::pair<KernelPlan, double>> kernels;
};

std::vector<Race> read_races(const std::vector<Spec>& specs, const std::string& path) {
  std::vector<Race> races;
  for (const std::string& line : split(read_input(path, max_spec_file_bytes), "\n")) {
    if (line == Timing::heading) continue;
    const Timing timing = read_timing(line);
    const auto named = std::ranges::find(specs, timing.spec, &Spec::name);
    if (named == specs.end()) fail(Exit::usage, "no spec is named {}", timing.spec);
    Spec spec = *named;
    spec.tuning = timing.tuning;
    spec.request.n = static_cast<int>(timing.shape.n);
    spec.request.k = static_cast<int>(timing.shape.k);
    if (races.empty() || races.back().spec != timing.spec ||
        to_text(races.back().shape) != to_text(timing.shape))
      races.push_back({timing.spec, timing.shape});
    races.back().kernels.emplace_back(plan_gemm(spec, *spec.targets.front()).kernels.front(),
                                      timing.nanoseconds);
  }
  return races;
}

/// Means over the races, in logarithms of time.
struct Errors {
  double level = 0;   ///< The square of what is common to a race's kernels.
  double spread = 0;  ///< The square of the rest, which is what misleads a choice.
  double regret = 0;  ///< Of the kernel that the model would choose, against the fastest.
};

Errors errors_of(const Card& card, const std::vector<Race>& races) {
  Errors errors;
  const auto count = static_cast<double>(races.size());
  for (const auto& [spec, shape, kernels] : races) {
    const double fastest =
        std::ranges::min_element(kernels, {}, &std::pair<KernelPlan, double>::second)->second;
    double weights = 0;
    double sum = 0;
    double squares = 0;
    std::pair chosen{HUGE_VAL, HUGE_VAL};
    for (const auto& [plan, measured] : kernels) {
      const double estimate =
          cost::Estimate(plan, cost::Rates(plan, card), shape.m, shape.n, shape.k).nanoseconds;
      const double error = std::log(estimate / measured);
      // A kernel that is far behind need only be known to be so.
      const double weight = std::pow(std::min(1.15 * fastest / measured, 1.0), 6);
      weights += weight;
      sum += weight * error;
      squares += weight * error * error;
      if (estimate < chosen.first) chosen = {estimate, measured};
    }
    const double mean = sum / weights;
    errors.level += mean * mean / count;
    errors.spread += (squares / weights - mean * mean) / count;
    errors.regret += std::log(chosen.second / fastest) / count;
  }
  return errors;
}

/// The last term keeps a constant that no timing bears on where it was.
double loss_of(const Card& card, const Card& start, const std::vector<Race>& races) {
  const Errors errors = errors_of(card, races);
  double drift = 0;
  for (const auto& [key, member] : cost_keys) {
    if (start.costs.*member != 0)
      drift += std::pow(std::log(card.costs.*member / start.costs.*member), 2);
  }
  return errors.spread + 0.1 * errors.level + 0.03 * errors.regret + 1e-4 * drift;
}

/// By a compass search, since the model rounds and so has no gradient.
Card fitted(const Card& start, const std::vector<Race>& races,
            const std::vector<std::string>& keys) {
  Card best = start;
  double least = loss_of(best, start, races);
  const auto improves = [&](double Costs::* member, double factor) {
    Card tried = best;
    tried.costs.*member = std::stod(formatted("{:.3g}", best.costs.*member * factor));
    const double loss = loss_of(tried, start, races);
    if (loss >= least) return false;
    best = tried;
    least = loss;
    return true;
  };
  for (const double factor : {1.2, 1.1, 1.05, 1.02, 1.01}) {
    for (bool moved = true; std::exchange(moved, false);) {
      for (const auto& [key, member] : cost_keys) {
        if (keys.empty() || contains(keys, std::string(key)))
          moved |= improves(member, factor) || improves(member, 1 / factor);
      }
    }
  }
  return best;
}

void report(std::string_view when, const Errors& errors) {
  std::cerr << formatted(
      "{}: levels are off by {:.1f}%, kernels within a race by {:.1f}%, and the choice loses "
      "{:.2f}%\n",
      when, 100 * std::sqrt(errors.level), 100 * std::sqrt(errors.spread), 100 * errors.regret);
}

void run(const std::vector<std::string>& words) {
  if (words.size() < 4 || find_target(words[0]) == nullptr)
    fail(Exit::usage, "give TARGET SPECS TIMINGS CARD [KEY...]");
  const std::vector<Race> races =
      read_races(read_timed_specs(words[1], *find_target(words[0])), words[2]);
  const std::string text = read_input(words[3], max_spec_file_bytes);
  const Card start = read_card(text);
  report("before", errors_of(start, races));
  const Card card = fitted(start, races, {words.begin() + 4, words.end()});
  report("after", errors_of(card, races));
  auto file = nlohmann::ordered_json::parse(text);
  for (const auto& [key, member] : cost_keys) file["costs"][std::string(key)] = card.costs.*member;
  std::cout << file.dump(2) << '\n';
}

}  // namespace

}  // namespace mmagen

int main(int argc, char** argv) { return mmagen::run_tool(argc, argv, mmagen::run); }

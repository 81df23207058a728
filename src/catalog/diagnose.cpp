#include "catalog/diagnose.hpp"

#include <cmath>
#include <limits>

namespace mmagen {
namespace {

// The cost of each change that a suggestion makes. They rank a suffix on the target first, then a
// dropped option or FP8's other flavour, another shape, another GPU, and last other arithmetic.
constexpr double suffix_cost = 1;
constexpr double option_cost = 2;
constexpr double shape_cost = 3;
constexpr double other_gpu_cost = 12;
constexpr double arithmetic_cost = 13;

double cost_of_change(Field field, Element from, Element to) {
  const bool same_precision =
      unit_roundoff(from) == unit_roundoff(to) && bits_of(from) == bits_of(to);
  if (same_precision) return option_cost / 2;
  const double widths = std::abs(std::log2(1.0 * bits_of(to) / bits_of(from)));
  const double other_sort = is_integer(from) == is_integer(to) ? 0 : arithmetic_cost;
  const double tie_break = field == Field::c ? 0.1 : 0;  // Of C and D, change D.
  return (field == Field::a ? arithmetic_cost : option_cost) + widths + other_sort + tie_break;
}

double cost_of_change(Field field, int from, int to) {
  const double growth =
      to > from ? 0.01 : 0;  // Of two equally near sizes, the smaller tiles the one asked for.
  const double ratio = std::abs(std::log2(std::max(to, 1) / (1.0 * std::max(from, 1)))) + growth;
  return (is_one_of(field, {Field::m, Field::n, Field::k}) ? shape_cost : option_cost) + ratio;
}

double cost_of_change(Field /*field*/, Family /*from*/, Family /*to*/) { return arithmetic_cost; }

double cost_of_change(Field /*field*/, Metadata from, Metadata to) {
  return from == Metadata::none || to == Metadata::none ? arithmetic_cost : option_cost;
}

double cost_of_change(Field /*field*/, Sparsity from, Sparsity to) {
  return from == Sparsity::dense || to == Sparsity::dense ? arithmetic_cost : option_cost;
}

double cost_of_change(Field /*field*/, Scale from, Scale to) {
  return from == Scale::none || to == Scale::none ? arithmetic_cost : option_cost;
}

double cost_of_change(Field /*field*/, auto /*from*/, auto /*to*/) { return option_cost; }

double cost_of(const Request& request, const Form& form) {
  double cost = 0;
  for_each_field(
      [&](Field field, const auto& wanted, const auto& value) {
        if (wanted && *wanted != value) cost += cost_of_change(field, *wanted, value);
      },
      request, form);
  return cost;
}

/// Its place among the generations of `all_targets`, which lists each vendor's oldest first.
int place_of(Generation generation) {
  static const std::vector<Generation> in_order = [] {
    std::vector<Generation> each;
    for (const Target* target : all_targets()) add_once(each, target->generation);
    return each;
  }();
  return static_cast<int>(std::ranges::find(in_order, generation) - in_order.begin());
}

double cost_of(const Target& from, const Target& to) {
  if (&from == &to) return 0;
  const double narrower = to.reach == Reach::exact ? 0.01 : 0;
  if (from.sm == to.sm && (from.sm != 0 || from.covers(to))) return suffix_cost + narrower;
  const int later = place_of(to.generation) - place_of(from.generation);
  return other_gpu_cost + narrower + 0.02 * std::abs(later) + (later < 0 ? 0.5 : 0);
}

/// The cheapest target of the same vendor that has `row`, or null.
const Target* target_with(const Row& row, const Target& wanted) {
  if (row.targets(wanted)) return &wanted;
  const Target* best = nullptr;
  for (const Target* target : all_targets()) {
    if (target->vendor() != wanted.vendor() || !row.targets(*target)) continue;
    if (best == nullptr || cost_of(wanted, *target) < cost_of(wanted, *best)) best = target;
  }
  return best;
}

/// Fields that change together have the same topic.
Field topic_of(Field field) {
  switch (field) {
    case Field::n:
    case Field::k: return Field::m;
    case Field::b: return Field::a;
    case Field::d: return Field::c;
    case Field::layout_b: return Field::layout_a;
    case Field::scale_b: return Field::scale_a;
    default: return field;
  }
}

template <class Predicate>
Request opened(Request request, Predicate should_open) {
  for_each_field(
      [&](Field field, auto& wanted) {
        if (should_open(field)) wanted.reset();
      },
      request);
  return request;
}

/// Whether `narrower` asks for everything that `request` does.
bool includes(const Request& narrower, const Request& request) {
  bool all = true;
  for_each_field(
      [&](Field, const auto& has, const auto& wanted) { all &= !wanted || has == wanted; },
      narrower, request);
  return all;
}

struct Candidate {
  Entry entry;
  const Rule* rule = nullptr;  ///< Set if nothing but this rule keeps the request out of the row.
  double cost = std::numeric_limits<double>::infinity();
};

/// What the row has of the request. Variations multiply a row's forms by hundreds, so one that is
/// open or unavailable starts at its cheapest choice.
Request starting_point(const Entry& where, Request request) {
  for_each_field(
      [&]<class T>(Field field, std::optional<T>& wanted, const std::vector<T>& choices) {
        if (wanted && contains(choices, *wanted)) return;
        if (!contains(where.group->variations, field)) {
          wanted.reset();
          return;
        }
        const auto cost = [&](T choice) {
          return wanted ? cost_of_change(field, *wanted, choice) : 0;
        };
        wanted = *std::ranges::min_element(choices, {}, cost);
      },
      request, where.row->choices);
  return request;
}

/// Keeps what the row has of the request, and opens more as long as rules forbid what is left.
Candidate closest_in_row(const Entry& where, const Request& request) {
  Request kept = starting_point(where, request);
  Candidate best{where};
  for (Request tried; tried != kept && std::isinf(best.cost);) {
    tried = kept;
    const Rule* first_broken = nullptr;
    for_each_form(*where.row, tried, [&](const Form& form) {
      if (const Rule* rule = broken_rule(*where.group, form)) {
        if (first_broken == nullptr) first_broken = rule;
        kept = opened(kept, [&](Field field) { return topic_of(field) == topic_of(rule->field); });
      } else if (const double cost = cost_of(request, form); cost < best.cost) {
        best.cost = cost;
        best.entry.form = form;
      }
    });
    if (std::isinf(best.cost) && includes(tried, request)) best.rule = first_broken;
  }
  return best;
}

std::vector<Candidate> candidates_for(const Target& target, const Request& request) {
  std::vector<Candidate> candidates;
  for (const Group& group : all_groups()) {
    for (const Row& row : group.rows) {
      const Target* host = target_with(row, target);
      if (host == nullptr) continue;
      Candidate candidate = closest_in_row({&group, &row, host}, request);
      candidate.cost += cost_of(target, *host);
      if (!std::isinf(candidate.cost)) candidates.push_back(candidate);
    }
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::cost);
  return candidates;
}

std::vector<Field> changed_fields(const Request& request, const Form& form) {
  std::vector<Field> changed;
  for_each_field(
      [&](Field field, const auto& wanted, const auto& value) {
        if (wanted && *wanted != value) changed.push_back(field);
      },
      request, form);
  return changed;
}

/// A long list of numbers is cut down to the neighbours of the one asked for.
template <class T>
std::string options_text(std::vector<T> options, const T& wanted) {
  std::sort(options.begin(), options.end());
  constexpr std::size_t longest_list = 6;
  if (options.size() <= longest_list) return "it takes " + listing(texts(options));
  const auto above = std::lower_bound(options.begin(), options.end(), wanted);
  const std::vector<T> neighbours(above == options.begin() ? above : above - 1,
                                  above == options.end() ? above : above + 1);
  return formatted("nearest {} {}", neighbours.size() == 1 ? "is" : "are",
                   listing(texts(neighbours), "and"));
}

/// What `field` may be when everything else is as in `nearest`.
std::string complaint_about(Field field, const Request& request, const Entry& nearest) {
  const std::vector<Entry> entries =
      matching(*nearest.target,
               opened(request_for(nearest.form), [&](Field each) { return each == field; }));
  Choices options;
  for (const Entry& entry : entries) {
    for_each_field([](Field, auto& seen, const auto& value) { add_once(seen, value); }, options,
                   entry.form);
  }
  std::string text;
  for_each_field(
      [&](Field each, const auto& wanted, const auto& values) {
        if (each != field || !wanted) return;
        text = formatted("{} on {} does not take {} here; {}", nearest.group->name, *nearest.target,
                         *wanted, options_text(values, *wanted));
      },
      request, options);
  return text;
}

std::string code_for(Field field) {
  if (topic_of(field) == Field::m) return "no_such_shape";
  return is_one_of(topic_of(field), {Field::a, Field::c}) ? "no_such_type" : "no_such_option";
}

Refusal word_refusal(const Target& target, const Request& request, const Candidate& best) {
  const Entry& nearest = best.entry;
  const std::vector<Field> changed = changed_fields(request, nearest.form);
  if (changed.empty()) {
    return {"wrong_target", "target",
            formatted("{} lacks this {} instruction; {} has it", target, nearest.group->name,
                      *nearest.target)};
  }
  // C follows D unless a spec names it, so D is the one to blame.
  const Field field =
      changed.front() == Field::c && contains(changed, Field::d) ? Field::d : changed.front();
  if (best.rule != nullptr) {
    return {std::string(best.rule->code),
            std::string(name_of(contains(changed, best.rule->field) ? best.rule->field : field)),
            std::string(best.rule->sentence)};
  }
  const auto dimensions = std::ranges::count(changed, Field::m, topic_of);
  if (topic_of(field) == Field::m && dimensions > 1) {
    return {"no_such_shape", "shape",
            formatted("{} has no {} instruction for these types; {} has {}", target,
                      shape_name(completed(request, plain_form)), nearest.group->name,
                      shape_name(nearest.form))};
  }
  if (field == Field::family) {
    return {"no_such_option", "family",
            formatted("{} has no {} instruction like this", target, present(request.family))};
  }
  return {code_for(field), std::string(name_of(field)), complaint_about(field, request, nearest)};
}

/// The targets that have `request` as it is, the nearest first, less those that an earlier covers.
std::vector<const Target*> hosts_of(const Request& request,
                                    const std::vector<Candidate>& candidates) {
  std::vector<const Target*> hosts;
  for (const Candidate& candidate : candidates) {
    const Target* target = candidate.entry.target;
    const auto covers_it = [&](const Target* host) { return host->covers(*target); };
    if (changed_fields(request, candidate.entry.form).empty() &&
        std::ranges::none_of(hosts, covers_it))
      hosts.push_back(target);
  }
  return hosts;
}

}  // namespace

Diagnosis diagnose(const Target& target, const Request& request) {
  const std::vector<Candidate> candidates = candidates_for(target, request);
  ensure(!candidates.empty(), "{} has no instructions", target);
  // A rule says more than a list of options, so it is cited even if another change costs less. One
  // about shapes does not: another family may have a nearer shape.
  const auto ruled_out = std::ranges::find_if(candidates, [&](const Candidate& candidate) {
    return candidate.rule != nullptr && topic_of(candidate.rule->field) != Field::m &&
           candidate.entry.target == &target;
  });
  const bool only_target_differs = changed_fields(request, candidates.front().entry.form).empty();
  const Candidate& best =
      ruled_out == candidates.end() || only_target_differs ? candidates.front() : *ruled_out;
  Refusal why = word_refusal(target, request, best);
  std::vector<std::string> elsewhere = texts(hosts_of(request, candidates), &Target::name);
  if (only_target_differs) elsewhere.erase(elsewhere.begin());  // The refusal names it.
  if (!elsewhere.empty()) {
    why.message +=
        formatted(" ({} {} it {})", listing(elsewhere, "and"),
                  elsewhere.size() == 1 ? "has" : "have", only_target_differs ? "too" : "as asked");
  }
  return {why, best.entry};
}

}  // namespace mmagen

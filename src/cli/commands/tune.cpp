#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

#include "cli/bench_report.hpp"
#include "cli/commands/commands.hpp"
#include "cli/messages.hpp"
#include "cli/progress.hpp"
#include "cli/replies.hpp"
#include "cli/timed_inputs.hpp"
#include "harness/bench/tune.hpp"
#include "harness/verify/gemm.hpp"
#include "spec/write.hpp"
#include "support/system/files.hpp"

namespace mmagen::cli {
namespace {

struct TuneArguments {
  TimingOptions timing;
  OutputOptions output;
  bool each = false;
  double budget = 30;
  std::string log;
};

void declare(Flags& flags, TuneArguments& options) {
  options.timing.add_to(flags);
  options.output.add_output(flags);
  flags.add_switch("--each", options.each,
                   "Tunes for each shape alone, and writes a spec for each; --fix needs it");
  flags.add("--budget", &options.budget, "SECONDS", "For each spec's search; by default, 30")
      .between(0.001, 1e6);
  flags.add("--log", &options.log, "FILE", "Also writes a line of JSON for each plan and shape")
      .not_empty()
      .writes();
}

using Json = nlohmann::ordered_json;

Json tuning_of(const Spec& spec) { return to_json(spec).value("tuning", Json::object()); }

/// A line of JSON for each trial, written at once so that it outlasts a run that is stopped.
class Log {
 public:
  explicit Log(std::string path) : path_(std::move(path)) {
    if (!path_.empty()) file_.open(path_);
    require_good();
  }

  void add(const Trial& trial) {
    if (is_one_of(trial.verdict, {Verdict::wrong, Verdict::failed})) {
      warn(formatted("{} with {} at {}: {}", trial.spec->name, tuning_of(*trial.spec).dump(),
                     trial.shape, trial.message));
    }
    if (path_.empty()) return;
    Json line{{"name", trial.spec->name},
              {"shape", shape_json(trial.shape)},
              {"tuning", tuning_of(*trial.spec)},
              {"race", trial.is_final ? "final" : "heat"},
              {"status", name_of(trial.verdict)}};
    if (trial.verdict == Verdict::ok) {
      line["microseconds"] = trial.microseconds;
      line["default_microseconds"] = trial.default_microseconds;
      line["peer_microseconds"] = trial.peer_microseconds ? Json(*trial.peer_microseconds) : Json();
      line["rotation_bytes"] = trial.rotation_bytes;
    } else {
      line["message"] = trial.message;
    }
    file_ << line.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
    require_good();
  }

 private:
  void require_good() const {
    if (!file_) fail(Exit::environment, "cannot write {}", path_);
  }

  std::string path_;
  std::ofstream file_;
};

std::vector<TuneTask> tasks_of(const TuneArguments& options, const Inputs& inputs) {
  std::vector<TuneTask> tasks;
  for (const Spec& spec : inputs.specs) {
    const std::vector<GemmShape> shapes = timed_shapes(options.timing, spec);
    const int batches = batches_of(options.timing, spec);
    if (options.each) {
      for (const GemmShape& shape : shapes)
        tasks.emplace_back(sized_for(options.timing.fix, spec, shape), std::vector{shape}, batches);
    } else {
      for (const GemmShape& shape : shapes) shape_for(spec, shape, shape);  // One spec serves all.
      tasks.emplace_back(spec, shapes, batches);
    }
  }
  return tasks;
}

/// What the task at `index` compiles, then what the next one does.
std::vector<Spec> upcoming(const std::vector<TuneTask>& tasks, std::size_t index) {
  std::vector<Spec> specs;
  for (std::size_t i = index; i < std::min(index + 2, tasks.size()); ++i) {
    specs.push_back(tasks[i].untuned);
    specs.insert(specs.end(), tasks[i].candidates.begin(), tasks[i].candidates.end());
  }
  return specs;
}

std::string title_of(const TuneTask& task) {
  if (task.shapes.size() == 1) return formatted("{} at {}", task.untuned.name, task.shapes.front());
  return formatted("{} at {} shapes", task.untuned.name, task.shapes.size());
}

std::string verdict_on(const TuneTask& task, const TuneResult& result) {
  const std::string outcome = result.winner
                                  ? formatted("{} is {:.3f} times as fast as the default",
                                              tuning_of(*result.winner).dump(), result.over_default)
                                  : "the default plan wins, so the spec has no tuning";
  return formatted(
      "{}: tried {} of {} plans; {}{}", title_of(task), result.tried, task.candidates.size(),
      outcome, result.over_peer ? formatted("; {:.3f} against the peer", *result.over_peer) : "");
}

/// Keys may be written in any case. A null value only removes the key.
void replace_key(Json& spec, const std::string& key, const Json& value) {
  for (const auto& item : spec.items()) {
    if (item.key() == key || folded(item.key()) != key) continue;
    spec.erase(std::string(item.key()));
    break;
  }
  if (value.is_null()) {
    spec.erase(key);
  } else {
    spec[key] = value;
  }
}

/// The spec as the user wrote it, with what the command line changed.
Json as_written(const TuneArguments& options, const Json& file, const TuneTask& task) {
  const Spec& spec = task.untuned;
  Json json = file.is_array() ? file.at(spec.index) : file;
  if (!options.timing.specs.targets.empty())
    replace_key(json, "target", spec.targets.front()->name);
  if (options.each) {
    replace_key(json, "name", formatted("{}_{}", spec.name, task.shapes.front()));
    replace_key(json, "shape", to_json(spec).at("shape"));
  }
  return json;
}

TuneResult run_task(const TuneArguments& options, const TuneTask& task, Arena& arena,
                    CompileQueue& queue, Log& log) {
  constexpr int steps = 1000;
  const auto advance = progress_of(formatted("tuning {}", title_of(task)), steps);
  int shown = 0;
  return tune(task, arena, queue,
              {.budget = std::chrono::duration<double>(options.budget),
               .verified_at = ragged_shape(On::gpu),
               .log = [&](const Trial& trial) { log.add(trial); },
               .progress =
                   [&](double share) {
                     const auto now = static_cast<int>(share * steps);
                     advance(now - std::exchange(shown, now));
                   }});
}

Exit execute(const TuneArguments& options) {
  if (!options.timing.fix.empty() && options.timing.fix != "none" && !options.each)
    fail(Exit::usage, "--fix makes a spec for each shape, so it needs --each");
  const Inputs inputs = timed_inputs(options.timing);
  const Json file = Json::parse(inputs.text, nullptr, true, /*ignore_comments=*/true);
  const std::vector<TuneTask> tasks = tasks_of(options, inputs);
  GpuArena arena(vendor_of(inputs), separation_of(options.timing));
  CompileQueue queue = queue_for(options.timing, arena.device());
  Log log(options.log);
  Exit status = Exit::done;
  Json tuned = Json::array();
  bool any_done = false;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    tuned.push_back(as_written(options, file, tasks[i]));
    try {
      queue.expect(upcoming(tasks, i));
      const TuneResult result = run_task(options, tasks[i], arena, queue, log);
      say(verdict_on(tasks[i], result));
      replace_key(tuned.back(), "tuning", result.winner ? tuning_of(*result.winner) : Json());
      any_done = true;
    } catch (const Error& error) {
      say(formatted("{} is not tuned: {}", title_of(tasks[i]), error.what()));
      status = worse_of(status, error.status());
    }
  }
  if (any_done)
    write_output(options.output.path,
                 json_text(file.is_array() || tuned.size() > 1 ? tuned : tuned.front()));
  return status;
}

}  // namespace

Command tune_command() {
  return make_command<TuneArguments>(
      {"tune", "Searches a gemm's plans on the GPU, and writes the spec with the best",
       "--spec gemm.json --shape 48x4096x4096 -o tuned.json"},
      declare, execute);
}

}  // namespace mmagen::cli

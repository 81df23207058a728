#include "harness/verify/matrix.hpp"

#include <map>
#include <mutex>
#include <span>

#include "harness/verify/gemm.hpp"
#include "harness/verify/gemm_draw.hpp"
#include "harness/verify/tile.hpp"
#include "support/system/parallel.hpp"

namespace mmagen {
namespace {

/// Indices of rows that one compiler call can take.
using Batch = std::vector<std::size_t>;

/// Starting a compiler costs about as much as a dozen kernels.
constexpr std::size_t batch_size = 64;
constexpr std::size_t gemm_batch_size = 4;

/// Rows of one batch share their PTX version, so each is compiled at the lowest that it claims.
std::vector<Batch> batches_of(const std::vector<Resolution>& rows) {
  std::vector<Batch> batches;
  std::map<std::tuple<const Target*, int, Version>, std::size_t> open;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].impossible() != nullptr) continue;
    const Instruction& instruction = rows[i].instruction();
    const auto [slot, is_new] =
        open.try_emplace({instruction.target, instruction.form.wave, instruction.min_ptx});
    if (is_new || batches[slot->second].size() >=
                      (rows[i].spec.op == Op::gemm ? gemm_batch_size : batch_size)) {
      slot->second = batches.size();
      batches.emplace_back();
    }
    batches[slot->second].push_back(i);
  }
  return batches;
}

bool has_instruction(std::string_view body, const std::string& mnemonic) {
  // LLVM spells out tcgen05's default qualifier.
  constexpr std::array endings{" ", "\t", "\n", ".collector::a::discard",
                               ".collector::b0::discard"};
  return std::ranges::any_of(endings, [&](const char* ending) {
    return body.find(mnemonic + ending) != std::string_view::npos;
  });
}

class MatrixRun {
 public:
  MatrixRun(const std::vector<Resolution>& rows, const MatrixOptions& options)
      : rows_(rows),
        options_(options),
        results_(rows.size()),
        how_{.route = options.route,
             .gpu = options.gpu == nullptr ? nullptr : &options.gpu->target()} {}

  std::vector<MatrixResult> run() {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (const Impossible* impossible = rows_[i].impossible()) {
        const bool is_stub = rows_[i].spec.unsupported == Unsupported::stub;
        results_[i] = {is_stub ? Exit::done : Exit::refused, to_text(impossible->why), is_stub};
      }
    }
    const std::vector<Batch> batches = batches_of(rows_);
    parallel_for(batches.size(), [&](std::size_t i) { work_on(batches[i]); }, options_.jobs);
    for (const auto& [batch, binary] : to_run_) run_on_gpu(batch, binary);
    return std::move(results_);
  }

 private:
  void work_on(const Batch& batch) {
    if (options_.compiles) compile_or_skip(batch);
    for (const std::size_t row : batch) {
      if (!options_.simulator_seed) break;
      Runner runner(On::sim, options_.route, {.seed = *options_.simulator_seed, .jobs = 1});
      verify(row, On::sim,
             [&](const ir::Module& module) -> Device& { return runner.load(module); });
    }
    if (options_.progress) options_.progress(std::ssize(batch));
  }

  void compile_or_skip(const Batch& batch) {
    try {
      const Instruction& first = rows_[batch.front()].instruction();
      require_tools(*first.target, first.min_ptx, how_);
      compile_batch(batch);
    } catch (const Error& error) {
      for (const std::size_t row : batch)
        results_[row] = {error.status(), error.what(), /*skipped=*/true};
    }
  }

  /// A batch that fails is halved until the rows to blame stand alone.
  void compile_batch(std::span<const std::size_t> batch) {
    try {
      std::vector<ir::Module> modules;
      for (const std::size_t row : batch) modules.push_back(module_for(rows_[row]));
      Compiled compiled = compile(modules, how_);
      for (auto module = modules.begin(); const std::size_t row : batch) {
        const std::string& mnemonic = rows_[row].instruction().mnemonic;
        const auto has_it = [&](const ir::FunctionRef& kernel) {
          return has_instruction(kernel_body(compiled.assembly, kernel->name), mnemonic);
        };
        if (std::ranges::any_of(module++->kernels, has_it)) continue;
        results_[row] = {Exit::wrong_result, formatted("the compiled kernel has no {}", mnemonic)};
      }
      for (const std::size_t row : batch) {
        // On another GPU, ptxas may emulate the instruction in registers that no plan counted on.
        const bool is_at_home = how_.gpu == nullptr || how_.gpu == &rows_[row].target();
        if (options_.drawn && is_at_home) require_no_spill(row, compiled.reports);
      }
      const std::scoped_lock lock(mutex_);
      if (options_.gpu != nullptr)
        to_run_[Batch(batch.begin(), batch.end())] = std::move(compiled.binary);
    } catch (const Error& error) {
      if (batch.size() == 1) {
        results_[batch.front()] = {error.status(), error.what()};
        return;
      }
      compile_batch(batch.first(batch.size() / 2));
      compile_batch(batch.subspan(batch.size() / 2));
    }
  }

  void require_no_spill(std::size_t row, const std::vector<KernelReport>& reports) {
    for (const KernelReport& report : reports) {
      if (report.kernel.starts_with(rows_[row].spec.name + "_") && report.is_slow())
        results_[row] = {Exit::wrong_result, to_text(report)};
    }
  }

  void run_on_gpu(const Batch& batch, const std::string& binary) {
    for (const std::size_t row : batch) {
      verify(row, On::gpu, [&](const ir::Module& /*module*/) -> Device& {
        if (row == batch.front()) options_.gpu->load(binary);
        return *options_.gpu;
      });
    }
  }

  void verify(std::size_t row, On on, const std::function<Device&(const ir::Module&)>& load) {
    try {
      const Resolution& resolution = rows_[row];
      const ir::Module module = module_for(resolution);
      if (module.launcher) {
        verify_gemm(resolution, module,
                    options_.drawn
                        ? draw_trial(resolution.spec)
                        : GemmTrial{shape_for(resolution.spec, std::nullopt, ragged_shape(on))},
                    load(module));
      } else {
        verify_fragments(resolution, module, load(module));
      }
    } catch (const Error& error) {
      results_[row] = {error.status(), error.what()};
    }
  }

  const std::vector<Resolution>& rows_;
  const MatrixOptions& options_;
  std::vector<MatrixResult> results_;
  CompileOptions how_;
  std::mutex mutex_;
  std::map<Batch, std::string> to_run_;
};

}  // namespace

std::vector<MatrixResult> run_matrix(const std::vector<Resolution>& rows,
                                     const MatrixOptions& options) {
  return MatrixRun(rows, options).run();
}

std::string_view kernel_body(std::string_view assembly, const std::string& kernel) {
  for (const auto& [start, end] :
       {std::pair{".entry " + kernel + "(", ".entry "}, {"\n" + kernel + ":", ".Lfunc_end"}}) {
    if (const std::size_t at = assembly.find(start); at != std::string_view::npos) {
      return assembly.substr(at, assembly.find(end, at + start.size()) - at);
    }
  }
  return {};
}

}  // namespace mmagen

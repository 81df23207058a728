#include "harness/gemm_launch.hpp"

#include <deque>

#include "harness/placed_matrices.hpp"
#include "harness/workspace.hpp"
#include "ir/value.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

constexpr std::int64_t own_stream = 0;

const ir::Function& entry_point(const ir::Module& module, std::string_view name) {
  return **std::ranges::find(present(module.launcher).others, name, &ir::Function::name);
}

/// As cuBLAS documents its block-scale layout, in a matrix of one row.
Matrix swizzled(const Matrix& scales) {
  const bool by_rows = scales.order() == Order::row;
  const auto [rows, blocks] =
      by_rows ? std::pair{scales.rows(), scales.cols()} : std::pair{scales.cols(), scales.rows()};
  Matrix result(scales.type(), 1, round_up(rows, 128) * round_up(blocks, 4));
  for (std::int64_t i = 0; i < result.cols(); ++i) {
    const std::int64_t tile = i / 512;
    const std::int64_t row = tile / ceil_div(blocks, 4) * 128 + i % 512 / 16 + i % 16 / 4 * 32;
    const std::int64_t block = tile % ceil_div(blocks, 4) * 4 + i % 4;
    if (row < rows && block < blocks)
      result.set_code(0, i, scales.code(by_rows ? row : block, by_rows ? block : row));
  }
  return result;
}

class GemmRun {
 public:
  GemmRun(const ir::Module& module, const Gemm& gemm, GemmData& data, Device& device)
      : module_(module),
        gemm_(gemm),
        data_(data),
        device_(device),
        arguments_{{"m", data.shape.m},
                   {"n", data.shape.n},
                   {"k", data.shape.k},
                   {"batch", data.batches},
                   {"alpha", scalar_argument(gemm.arithmetic(), data.alpha)},
                   {"beta", scalar_argument(gemm.arithmetic(), data.beta)}} {}

  void run(Repeat repeat) {
    for (const GemmInput* input : {&gemm_.a, &gemm_.b}) {
      place(name_of(input->role), data_.matrices.at(input->role));
      if (input->scaling) place_scales(*input);
    }
    if (data_.beta != 0) place("c", data_.matrices.at(Role::c));
    if (gemm_.options.epilogue.bias) place("bias", {data_.bias});
    std::vector<Matrix>& d = data_.matrices.at(Role::d);
    std::vector<Matrix> again = repeat == Repeat::never ? std::vector<Matrix>() : d;
    const PlacedMatrices& placed = place("d", d);
    const std::optional<Buffer> packed = pack();
    CheckedWorkspace workspace(present(module_.launcher), arguments_, device_);
    arguments_["workspace"] = workspace.address();
    compute(placed, d);
    if (repeat == Repeat::never || (!workspace.spoil() && repeat != Repeat::always)) return;
    compute(place("d", again), again);
    const auto same_bits = [](const Matrix& first, const Matrix& second) {
      return std::ranges::equal(first.bytes(), second.bytes());
    };
    if (!std::ranges::equal(d, again, same_bits))
      fail(Exit::wrong_result, "a second launch on the same workspace gives other bits");
  }

 private:
  void compute(const PlacedMatrices& placed, std::vector<Matrix>& d) {
    launch_gemm(module_, arguments_, device_);
    placed.download(d);
  }

  const PlacedMatrices& place(std::string_view name, const std::vector<Matrix>& matrices) {
    const PlacedMatrices& placed = placed_.emplace_back(device_, matrices, data_.spacing.offset);
    arguments_[std::string(name)] = placed.address();
    arguments_[formatted("ld{}{}", name.size() == 1 ? "" : "_", name)] = placed.ld();
    arguments_[formatted("stride_{}", name)] = placed.stride();
    return placed;
  }

  void place_scales(const GemmInput& input) {
    const Role role = input.role == Role::a ? Role::scale_a : Role::scale_b;
    std::vector<Matrix> scales = data_.matrices.at(role);
    if (present(input.scaling).layout == ScaleLayout::swizzled_128x4)
      std::ranges::transform(scales, scales.begin(), swizzled);
    place(name_of(role), scales);
  }

  std::optional<Buffer> pack() {
    if (!gemm_.a.is_sparse() && !gemm_.b.is_sparse()) return std::nullopt;
    Buffer packed(device_, static_cast<std::size_t>(run_host(entry_point(module_, "packed_bytes"),
                                                             arguments_, {}, device_)));
    std::array<std::uint8_t, 4> too_dense{};
    const Buffer flag(device_, too_dense);
    require_ok(module_, run_host(entry_point(module_, "pack"), arguments_,
                                 {packed.argument(), flag.argument(), own_stream}, device_));
    device_.download(too_dense, flag.address());
    if (too_dense[0] != 0)
      fail(Exit::wrong_result, "packing finds a group with too many non-zeros");
    arguments_[gemm_.a.is_sparse() ? "a" : "b"] = packed.argument();
    return packed;
  }

  const ir::Module& module_;
  const Gemm& gemm_;
  GemmData& data_;
  Device& device_;
  LauncherArguments arguments_;
  std::deque<PlacedMatrices> placed_;
};

}  // namespace

std::int64_t scalar_argument(Element arithmetic, double value) {
  return is_integer(arithmetic) ? static_cast<std::int64_t>(value)
                                : ir::bits_of_real(ir::storage_for(arithmetic), value);
}

void launch_gemm(const ir::Module& module, const LauncherArguments& arguments, Device& device) {
  require_ok(module,
             static_cast<std::int64_t>(run_launcher(present(module.launcher), arguments, device)));
}

void run_gemm(const ir::Module& module, const Gemm& gemm, GemmData& data, Device& device,
              Repeat repeat) {
  GemmRun(module, gemm, data, device).run(repeat);
}

void check_scale_converters(const ir::Module& module, const Matrix& scales, Device& device) {
  const auto convert = [&](std::string_view name, const Matrix& from, const Matrix& expected) {
    std::vector found{expected};
    std::ranges::fill(found.front().bytes(), GemmData::poison);
    const PlacedMatrices source(device, {from}, 0);
    const PlacedMatrices result(device, found, 0);
    require_ok(module, run_host(entry_point(module, name), {},
                                {result.address(), source.address(), scales.rows(), scales.cols(),
                                 scales.stride(), own_stream},
                                device));
    result.download(found);
    if (!std::ranges::equal(found.front().bytes(), expected.bytes()))
      fail(Exit::wrong_result, "{} misplaces a scale", name);
  };
  convert("swizzle_scales", scales, swizzled(scales));
  convert("unswizzle_scales", swizzled(scales), scales);
}

}  // namespace mmagen

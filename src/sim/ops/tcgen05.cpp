// tcgen05.mma: one thread issues the MMA of one CTA or of a CTA pair.
#include "catalog/nvidia/tcgen05.hpp"
#include "sim/ops/descriptor.hpp"
#include "sim/ops/ops.hpp"
#include "sim/ops/product.hpp"

namespace mmagen::sim::ops {
namespace {

using enum Element;

bool names_type(Word code, Kind kind, Element type) {
  const auto is = [&](std::initializer_list<std::optional<Element>> by_code) {
    return code < by_code.size() && by_code.begin()[code] == type;
  };
  if (kind == Kind::i8) return is({u8, s8});
  if (kind == Kind::f16 || kind == Kind::tf32) return is({f16, bf16, tf32});
  if (kind == Kind::mxf4 || kind == Kind::mxf4nvf4) return is({{}, e2m1});
  return is({e4m3, e5m2, {}, e2m3, e3m2, e2m1});
}

/// The layouts in tensor memory are the instruction's, so the descriptor must describe just that.
/// Its fields are those of the PTX ISA's "Instruction descriptor".
void check_descriptor(Word bits, const Form& f) {
  const auto require = [&](bool holds, std::string_view what) {
    if (!holds) fault("the instruction descriptor {:#x} has the wrong {}", bits, what);
  };
  const auto number = [&](int first, int count) {
    return static_cast<int>(field(bits, first, count));
  };
  require(number(17, 6) * 8 == f.n, "N");
  require((is_scaled(f) ? number(27, 2) * 128 : number(24, 5) * 16) == f.m, "M");
  require((number(31, 1) == 1) == (f.k == 96), "K");
  require((number(2, 1) == 1) == is_sparse(f), "sparsity");
  require(names_type(field(bits, 7, 3), f.kind, f.a), "type of A");
  require(names_type(field(bits, 10, 3), f.kind, f.b), "type of B");
  if (is_scaled(f)) {
    require((number(23, 1) == 1) == (f.scale_a == Scale::ue8m0), "scale format");
  } else {
    require(number(4, 2) < 3 && std::array{f16, f32, s32}.at(field(bits, 4, 2)) == f.d,
            "type of D");
    require(number(0, 2) == f.selector && (number(3, 1) == 1) == f.satfinite,
            "selector or saturation");
  }
}

class Product {
 public:
  Product(const Call& call, int lane)
      : call_(call),
        form_(call.instruction().form),
        lane_(lane),
        descriptor_(call["descriptor"][lane]),
        agent_(call.agent(lane, Stream::product)) {}

  void run() const {
    check_descriptor(descriptor_, form_);
    const auto first =
        static_cast<Word>(call_.block.index % call_.cluster.launch.grid.cluster_size);
    const auto blocks = static_cast<Word>(form_.cta_group);
    if (first % blocks != 0) fault("the odd block of a pair starts a product");
    std::vector<Word> b;
    for (Word rank = first; rank < first + blocks; ++rank)
      read_shared(call_.cluster.block_at(rank), Role::b, form_.n / form_.cta_group, form_.k, b);
    for (Word rank = first; rank < first + blocks; ++rank)
      multiply_in(call_.cluster.block_at(rank), b);
  }

 private:
  void read_shared(Block& block, Role role, int count, int depth, std::vector<Word>& codes) const {
    const Word descriptor = call_[name_of(role)][lane_];
    if (field(descriptor, 46, 3) != 1) fault("the descriptor {:#x} is not tcgen05's", descriptor);
    const Operand& operand = *call_.instruction().operand(role);
    read_tile(block.shared, agent_,
              {descriptor, field(descriptor_, role == Role::a ? 15 : 16, 1) == 1,
               bits_of(operand.type), operand.slot_bits, 0, count, depth},
              codes);
  }

  /// Calls `access(address, lane, columns)` for each lane that the operand uses.
  template <class Visit>
  void for_each_lane(Role role, const Visit& access) const {
    for (int lane = 0; lane < tensor_memory_lanes; ++lane) {
      if (call_.placement(role).uses(lane))
        access(call_[name_of(role)][lane_], lane, call_.instruction().operand(role)->registers());
    }
  }

  [[nodiscard]] std::vector<Word> image_of(Role role) const {
    return std::vector<Word>(
        as_size(tensor_memory_lanes * call_.instruction().operand(role)->registers()));
  }

  [[nodiscard]] std::vector<Word> gather(Block& block, Role role, Word byte = 0) const {
    std::vector<Word> image = image_of(role);
    for_each_lane(role, [&](Word address, int lane, int columns) {
      read_tensor(block, agent_, address, lane, columns, {image.data(), tensor_memory_lanes});
    });
    return call_.placement(role).gather({image.data(), tensor_memory_lanes},
                                        {.slot = static_cast<int>(byte)});
  }

  void multiply_in(Block& block, const std::vector<Word>& b) const {
    ProductCodes codes{.m = form_.m / form_.cta_group,
                       .n = form_.n,
                       .b = b,
                       .accumulates = call_["accumulate"][lane_] != 0};
    if (form_.a_from == Place::shared) {
      read_shared(block, Role::a, codes.m, stored_k(form_), codes.a);
    } else {
      codes.a = gather(block, Role::a);
    }
    if (is_sparse(form_))
      codes.places = places_from(call_.instruction(), gather(block, Role::metadata));
    if (is_scaled(form_)) {
      codes.scale_a = gather(block, Role::scale_a, field(descriptor_, 29, 2));
      codes.scale_b = gather(block, Role::scale_b, field(descriptor_, 4, 2));
    }
    if (codes.accumulates) codes.accumulator = gather(block, Role::d);
    codes.accumulator.resize(as_size(codes.m * codes.n));
    multiply_codes(call_, codes);
    std::vector<Word> image = image_of(Role::d);
    call_.placement(Role::d).scatter(codes.accumulator, {image.data(), tensor_memory_lanes});
    for_each_lane(Role::d, [&](Word address, int lane, int columns) {
      write_tensor(block, agent_, address, lane, columns, {image.data(), tensor_memory_lanes});
    });
  }

  const Call& call_;
  const Form& form_;
  int lane_;
  Word descriptor_;
  Agent agent_;
};

}  // namespace

void start_tcgen05(const Call& call) {
  for (const int lane : call.lanes()) Product(call, lane).run();
}

}  // namespace mmagen::sim::ops

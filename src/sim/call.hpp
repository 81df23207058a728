// One warp's execution of one target operation.
#pragma once

#include "ir/meaning.hpp"
#include "sim/cluster.hpp"
#include "sim/fault.hpp"

namespace mmagen::sim {

/// Parameters are named as ir/ops names them, or numbered.
class Call {
 public:
  Call(Cluster& its_cluster, Warp& its_warp, const Step& step);

  [[nodiscard]] const Instruction& instruction() const { return *operation.instruction; }
  [[nodiscard]] const Placement& placement(Role role) const { return (*call_.placements)[role]; }
  [[nodiscard]] Lanes lanes() const { return warp.active; }

  [[nodiscard]] std::size_t parameters() const { return call_.arguments.size(); }
  [[nodiscard]] const ir::Variable& parameter(std::size_t i) const {
    return *call_.callee->parameters[i];
  }
  [[nodiscard]] ir::Type result_type() const { return call_.callee->result; }
  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] std::size_t find(std::string_view name) const;
  [[nodiscard]] Slot slot(std::size_t i) const { return call_.arguments[i]; }

  [[nodiscard]] Source operator[](std::size_t i) const { return warp.registers.read(slot(i)); }
  [[nodiscard]] Source operator[](std::string_view name) const { return (*this)[find(name)]; }
  /// Faults unless every active lane has the same value.
  [[nodiscard]] Word uniform(std::string_view name) const;
  /// A template argument; 0 if the operation has no such one.
  [[nodiscard]] int selector(std::string_view name) const;
  [[nodiscard]] Registers array(std::string_view name) const;
  [[nodiscard]] RegistersOf<Word> output(std::string_view name) const;
  /// The array's registers, which stay locked until the open wgmma group has been waited for.
  [[nodiscard]] RegistersOf<Word> lend(std::string_view name) const;

  /// Sets each active lane's result to `value_of(lane)`.
  template <class Function>
  void give(const Function& value_of) const {
    Word* result = warp.registers.write(step_.result).words;
    for (const int lane : lanes()) result[lane] = static_cast<Word>(value_of(lane));
  }

  void require_whole_warp() const;
  [[nodiscard]] Agent agent(int lane, Stream stream = Stream::plain) const;
  [[nodiscard]] GlobalAgent in_global(const Agent& who, Path path = Path::plain) const {
    return {cluster.launch.grid, warp.timeline, {who.access, block.index}, path};
  }
  /// Counts the wavefronts, and so the bank conflicts, of a shared access of `bytes` at each active
  /// lane's address.
  void count_banks(Source addresses, int bytes, Lanes among = {~Word{0}}) const;

  Cluster& cluster;
  Warp& warp;
  Block& block;
  const ir::Operation& operation;

 private:
  const Step& step_;
  const OperationCall& call_;
};

}  // namespace mmagen::sim

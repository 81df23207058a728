// NAME_args: its fields, and the checks that a launcher makes on them.
#pragma once

#include "kernels/scope.hpp"
#include "plan/gemm.hpp"

namespace mmagen::kernels {

class GemmFields {
 public:
  /// `gemm` is as the spec has it, not transposed.
  explicit GemmFields(const Gemm& gemm);

  [[nodiscard]] const std::vector<ir::VariableRef>& all() const { return fields_; }
  [[nodiscard]] bool has(std::string_view name) const;
  /// A batch stride is 0 where the launcher has none.
  ir::Value operator[](std::string_view name) const;

  /// Returns from the function with a status if a size is wrong.
  void check_sizes(ir::Builder& b, bool with_n = true) const;
  /// Likewise for an input's pointer and strides. Gives its `ld`, with 0 resolved.
  ir::Value check_input(ir::Builder& b, const GemmInput& input) const;
  /// Likewise for everything that a launch reads. Gives it all, not transposed.
  GemmArguments check_matrices(ir::Builder& b) const;
  /// Likewise for everything that packing reads of narrow or converted weights.
  GemmArguments check_weights(ir::Builder& b) const;

  /// Likewise for what `quantize_a` writes, whose pointers are its own parameters `a` and
  /// `scale_a`.
  InputArguments check_quantised_a(ir::Builder& b, const ir::Value& a,
                                   const ir::Value& scale_a) const;

  /// M or N as an i64, a literal if it is fixed; likewise K.
  [[nodiscard]] ir::Value across(const GemmInput& input) const;
  [[nodiscard]] ir::Value columns_of_d() const;
  /// The rows of A or of D as it lies in memory, where an array may pick some of them.
  [[nodiscard]] ir::Value height_of(Role matrix) const;
  /// The count of batches or of groups; a literal 1 if the matrix is the same in all.
  [[nodiscard]] ir::Value batches_of(Role matrix) const;
  [[nodiscard]] ir::Value depth() const {
    return gemm_.k ? ir::literal(ir::Scalar::i64, *gemm_.k) : (*this)["k"];
  }

 private:
  void add(std::string name, ir::Type type, std::string note = "");
  void add_strides(const std::vector<std::string>& matrices);
  void add_groups();
  /// The epilogue's inputs and further outputs.
  void add_users();
  void add_scales(const GemmInput& input);
  [[nodiscard]] bool is_checkpoint(const GemmInput& input) const {
    return input.role == Role::b && gemm_.options.weights.order != WeightOrder::plain;
  }
  /// Gives the pointer as one to `type`.
  ir::Value check_array(ir::Builder& b, const std::string& name, Element type,
                        const ir::Value& is_used) const;
  void check_scale_strides(ir::Builder& b, const GemmInput& input, ScaleArguments& found) const;
  /// The name of a matrix's leading dimension: ldd, but ld_NAME for one of the user's.
  [[nodiscard]] std::string ld_of(const std::string& name) const;
  ir::Value check_matrix(ir::Builder& b, const std::string& name, Element type,
                         const ir::Value& length, const ir::Value& is_used) const;
  void check_scales(ir::Builder& b, const GemmInput& input, ScaleArguments& found) const;
  /// The lines of a matrix in D's order that has `cols` columns, and their length.
  [[nodiscard]] std::pair<ir::Value, ir::Value> lines_of(const ir::Value& cols) const;
  void check_apart_from_d(ir::Builder& b, const std::string& name, const ir::Value& is_used) const;
  MatrixArguments check_term_input(ir::Builder& b, const TermInput& input) const;
  MatrixArguments check_formula_input(ir::Builder& b, const EpilogueInput& input) const;
  /// For D or a further output.
  MatrixArguments check_output(ir::Builder& b, const std::string& name, Element type) const;
  /// For a matrix that a quantiser writes: its rows start at whole bytes, and batches share
  /// nothing.
  void check_quantised(ir::Builder& b, const GemmInput& input, const MatrixArguments& matrix,
                       ScaleArguments& scales) const;
  void check_groups(ir::Builder& b, GemmArguments& found) const;
  [[nodiscard]] ir::Value batches() const {
    return (*this)[gemm_.options.is_grouped() ? "groups" : "batch"];
  }
  /// Gives a field `stride_NAME`, or 0 if there is none.
  ir::Value check_stride(ir::Builder& b, const std::string& name) const;
  void check_results(ir::Builder& b, GemmArguments& found) const;
  [[nodiscard]] ir::Value aligned(const std::string& name, Element type, const ir::Value& ld) const;

  const Gemm& gemm_;
  std::vector<TermInput> term_inputs_;
  std::vector<ir::VariableRef> fields_;
};

}  // namespace mmagen::kernels

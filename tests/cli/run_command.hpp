// Builds a call of `mmagen run`, with its arrays.
#pragma once

#include "harness/data/npy.hpp"
#include "support/system/files.hpp"
#include "testing.hpp"

namespace mmagen::testing {

using Formula = std::function<double(int, int, int)>;  ///< Of block, row and column.

class RunCommand {
 public:
  explicit RunCommand(const std::string& spec)
      : words_{"run", "--spec", folder_.write("spec.json", spec)} {}

  RunCommand& array(const std::string& name, int rows, int cols, const Formula& formula,
                    int blocks = 1) {
    std::vector<Matrix> matrices;
    for (int block = 0; block < blocks; ++block) {
      Matrix& matrix = matrices.emplace_back(Element::f64, rows, cols);
      for (int i = 0; i < rows * cols; ++i)
        matrix.set(i / cols, i % cols, formula(block, i / cols, i % cols));
    }
    return with(formatted("--{}", name), folder_.write(name, npy_of(matrices)));
  }
  RunCommand& list(const std::string& name, int size, const Formula& formula) {
    return shaped(name, {size}, formula);
  }
  /// `formula` gets each element's place in C order as its column.
  RunCommand& shaped(const std::string& name, const ArrayShape& shape, const Formula& formula) {
    int size = 1;
    for (const std::int64_t each : shape) size *= static_cast<int>(each);
    array(name, 1, size, formula);
    const std::string flat = formatted("(1, {}), }}{:8}", size, "");
    write_output(path(name),
                 replace_all(folder_.read(name), flat,
                             formatted("{:{}}", shape_text(shape) + ", }", flat.size())));
    return *this;
  }
  RunCommand& with(const std::string& flag, const std::string& value) {
    words_.insert(words_.end(), {flag, value});
    return *this;
  }
  [[nodiscard]] std::string path(std::string_view name) const { return folder_.path(name); }
  [[nodiscard]] Finished run() const { return mmagen(words_); }

  void gives(const ArrayShape& shape, const Formula& formula) const {
    const Finished finished = run();
    INFO(finished.errors);
    REQUIRE(finished.status == 0);
    const NpyArray d(finished.output);
    REQUIRE(d.shape() == shape);
    const auto cols = static_cast<int>(shape.back());
    const auto rows = static_cast<int>(shape[shape.size() - 2]);
    int wrong = 0;
    for (int i = 0; i < (shape.size() == 3 ? shape[0] : 1) * rows * cols; ++i) {
      const std::array<std::int64_t, 3> index{i / cols / rows, i / cols % rows, i % cols};
      if (d.at(std::span(index).last(shape.size())) !=
          formula(i / cols / rows, i / cols % rows, i % cols))
        ++wrong;
    }
    CHECK(wrong == 0);
  }
  void says(int status, std::string_view message) const {
    const Finished finished = run();
    INFO(finished.errors);
    CHECK(finished.status == status);
    CHECK(has(finished.errors, message));
  }

 private:
  ScratchFolder folder_;
  std::vector<std::string> words_;
};

}  // namespace mmagen::testing

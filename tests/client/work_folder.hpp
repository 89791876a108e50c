/// A working folder that a test fills with files.
#pragma once

#include <gmock/gmock.h>

#include <string>

#include "io/files/files.hpp"
#include "schemas/spec/spec_text.hpp"
#include "tests/support/printers.hpp"

namespace tunemq {

/// The executable that was built beside this test.
inline std::string tunemq_program() {
  const std::string own = io::own_program();
  return own.substr(0, own.rfind('/')) + "/tunemq";
}

class WorkFolder : public testing::Test {
 protected:
  void write(const std::string& name, const std::string& content) const {
    const std::string file = path(name);
    must(io::make_folders(file.substr(0, file.rfind('/'))));
    must(io::replace_file(file, content));
  }

  [[nodiscard]] std::string path(const std::string& name) const {
    return folder_.path() + "/" + name;
  }

  /// The spec with these keys, whose `workdir` is this folder.
  [[nodiscard]] Spec spec_with(const std::string& keys) const {
    Spec spec = must(parse_spec_text(keys, "test.yaml"));
    spec.workdir = folder_.path();
    return spec;
  }

 private:
  io::TemporaryFolder folder_ = must(io::TemporaryFolder::make());
};

}  // namespace tunemq

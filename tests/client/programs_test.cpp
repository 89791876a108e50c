#include "client/programs.hpp"

#include "tests/client/work_folder.hpp"

namespace tunemq {
namespace {

using testing::UnorderedElementsAre;

class Programs : public WorkFolder {
 protected:
  [[nodiscard]] std::vector<std::string> names(const std::string& keys,
                                               std::optional<TrialPeriod> period = {}) const {
    std::vector<std::string> found;
    for (const auto& [name, hash] : hash_programs(spec_with(keys), period)) found.push_back(name);
    return found;
  }
};

TEST_F(Programs, CoverWhatAPythonScriptImportsFromItsFolder) {
  write("src/train.py",
        "import os, model as m\r\nif True: from lib import (  # two (2)\n  data,\n  x)\n");
  write("src/model.py", "def f():\n    import lib.deep.layers; import model\n# import unused");
  write("src/lib/__init__.py", "");
  write("src/lib/data.py", "from .deep.ops import *\nimport json");
  write("src/lib/json.py", "");
  write("src/lib/deep/layers.py", "from .. import shared");
  write("src/lib/deep/ops.py", "");
  write("src/lib/shared.py", "");
  write("src/unused.py", "");

  EXPECT_THAT(names("command: python3 ./src/train.py"),
              UnorderedElementsAre("./src/train.py", "src/model.py", "src/lib/__init__.py",
                                   "src/lib/data.py", "src/lib/deep/layers.py",
                                   "src/lib/deep/ops.py", "src/lib/shared.py"));
  EXPECT_THAT(names("{command: python3 -m lib.shared, env: {PYTHONPATH: src}}"),
              UnorderedElementsAre("src/lib/__init__.py", "src/lib/shared.py"));
}

TEST_F(Programs, CoverNamedAndSourcedFilesAndTheConfig) {
  write("bin/run",
        "#!/bin/sh\n. \"$(dirname \"$0\")/settings\"\nRscript $TUNEMQ_WORKDIR/fit.R </etc/passwd");
  write("bin/settings", "A=1");
  write("fit.R", "source('more.R'); write.csv(x, 'table.csv')");
  for (const char* name : {"more.R", "table.csv", "data.csv", "base.yaml"}) write(name, "");

  EXPECT_THAT(
      names("{command: 'bin/run --data=data.csv {config}', config: base.yaml}"),
      UnorderedElementsAre("bin/run", "bin/settings", "fit.R", "more.R", "data.csv", "base.yaml"));
}

TEST_F(Programs, LeaveOutWhatTrialsWrite) {
  for (const char* name : {"t.py", "in.txt", "a.txt", "b.txt", "c.txt", "m.json"}) write(name, "");
  const TrialPeriod always{Seconds{0}, Seconds::max()};

  EXPECT_THAT(names("{script: 'python3 t.py in.txt m.json --output=a.txt -o b.txt 2>>c.txt', "
                    "minimize: a, metrics_file: '*.json'}"),
              UnorderedElementsAre("t.py", "in.txt"));
  EXPECT_THAT(names("command: python3 t.py in.txt --log a.txt", always),
              UnorderedElementsAre("t.py"));
}

TEST_F(Programs, ChangeWithTheirContentAlone) {
  const Spec spec = spec_with("command: python3 t.py");
  write("t.py", "import m");
  write("m.py", "x = 1");
  const auto before = hash_programs(spec);

  write("m.py", "x = 1");
  EXPECT_EQ(hash_programs(spec), before);
  write("m.py", "x = 2");
  EXPECT_NE(hash_programs(spec).at("m.py"), before.at("m.py"));
}

}  // namespace
}  // namespace tunemq

/// Batches through the library, with a real broker, Redis and agent.

#include <filesystem>
#include <ranges>

#include "client/items/prepared_items.hpp"
#include "client/local_broker.hpp"
#include "io/process/process.hpp"
#include "schemas/import/points.hpp"
#include "schemas/import/spec_draft.hpp"
#include "tests/client/work_folder.hpp"
#include "tunemq/client.hpp"

namespace tunemq {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Batch : public WorkFolder {
 protected:
  [[nodiscard]] Experiment run(const Spec& spec, const SubmitOptions& options = {}) const {
    Experiment experiment = client_.submit(spec, options);
    EXPECT_TRUE(is_finished(experiment.wait(Seconds{120}).state));
    return experiment;
  }

  /// The whole text of each trial.
  static std::vector<std::string> texts_of(Stream<TrialOutput> outputs) {
    std::vector<std::string> texts;
    bool starts_trial = true;
    for (const TrialOutput& piece : outputs) {
      if (std::exchange(starts_trial, piece.last)) texts.emplace_back();
      texts.back() += piece.text;
    }
    return texts;
  }

  io::TemporaryFolder state_ = must(io::TemporaryFolder::make());
  LocalBroker broker_ = must(LocalBroker::open(state_.path(), tunemq_program(), true));
  io::Child agent_ =
      must(io::Child::spawn({.argv = {tunemq_program(), "agent", "--broker", broker_.address(),
                                      "--dir", state_.path() + "/agent"}}));
  Client client_{broker_.address()};
};

TEST_F(Batch, ALongerListRunsOnlyItsNewItems) {
  const Spec spec = spec_with("{command: 'echo {f} {f:stem}', each: {f: '-'}, keep_stdout: true}");
  const Experiment first = client_.submit(spec, {.items = {{"f", {"a b.wav", "d/c.wav"}}}});
  EXPECT_THAT(texts_of(first.stdouts(0, true)), ElementsAre("a b.wav a b\n", "d/c.wav c\n"));

  const Experiment again = run(spec, {.items = {{"f", {"d/c.wav", "$x", "a b.wav"}}}});

  EXPECT_THAT(texts_of(again.stdouts(2)), ElementsAre("$x $x\n"));
  EXPECT_EQ(again.status().revision, 1);
}

TEST_F(Batch, PointsMayChangeTheirRowsAndTheirFormWithoutAnAmendment) {
  const auto submit = [&](const std::string& table, const std::string& more_keys = "") {
    const std::string keys = "command: echo {id}\n" + more_keys;
    auto draft = must(formats::read_spec_draft({keys, "s.yaml"}));
    must(formats::add_points({table, "points.csv"}, draft));
    Spec spec = must(formats::validate_draft(draft, "s.yaml"));
    spec.workdir = path("");
    return run(spec, {.prepared_items = must(prepare_items(spec, {.rows = draft.rows}))});
  };

  std::ignore = submit("id\n007\n8");
  std::ignore = submit("id\n9\n007");
  // A spec that has `columns` takes its points as items, as it does when they are many.
  std::ignore = submit("id\n010\n8\n007", "columns: id");
  const Experiment experiment = submit("id\n011\n010\n9");

  EXPECT_THAT(texts_of(experiment.logs()), ElementsAre("007\n", "8\n", "9\n", "010\n", "011\n"));
  EXPECT_EQ(experiment.status().revision, 1);
}

TEST_F(Batch, AllOutputsComeInOrderAndSurviveAnExport) {
  write("job.sh",
        "echo note >&2; [ $1 = 1 ] || head -c 3000000 /dev/zero; echo $1 > $TUNEMQ_TRIAL_DIR/n; "
        "exit $(($1 / 2))");
  const Experiment original =
      run(spec_with("{command: 'sh job.sh {n}', each: {n: '-'}, keep_stdout: true}"),
          {.items = {{"n", std::views::iota(0, 3)}}});
  EXPECT_THAT(original.export_to(path("export")), IsEmpty());
  original.remove();
  const Experiment copy = client_.import_from(path("export"));
  const auto size_of = [](const std::string& text) { return text.size(); };

  EXPECT_THAT(texts_of(copy.stdouts()), ElementsAre(testing::ResultOf(size_of, 3'000'000), "",
                                                    testing::ResultOf(size_of, 3'000'000)));
  EXPECT_EQ(texts_of(copy.logs()).at(1), "note\n");
  EXPECT_EQ(texts_of(copy.logs({.states = {TrialState::failed}})).size(), 1U);
  EXPECT_EQ(copy.pull_all_artifacts(path("out"), {.states = {TrialState::completed}}), 2);
  EXPECT_EQ(must(io::read_file(path("out/1/n"))), "1\n");
  EXPECT_FALSE(io::exists(path("out/2")));
}

TEST_F(Batch, EachRevisionKeepsItsCodeAndAnExportNamesWhatIsLost) {
  const Spec spec = spec_with("{command: 'sh job.sh', each: {n: '-'}}");
  write("job.sh", ". ./part.sh");
  write("part.sh", "echo old");
  std::ignore = run(spec, {.items = {{"n", {1}}}});
  write("part.sh", "echo new");
  const Experiment experiment = run(spec, {.items = {{"n", {1, 2}}}});

  EXPECT_THAT(experiment.notes(), ElementsAre(HasSubstr("part.sh has changed")));
  EXPECT_THAT(texts_of(experiment.logs({.revision = 2})), ElementsAre("new\n"));
  EXPECT_TRUE(experiment.pull_code(path("first"), 1));
  EXPECT_EQ(must(io::read_file(path("first/part.sh"))), "echo old");

  const std::string hash = experiment.read_events(0)
                               .events.at(0)
                               .data.at("snapshot")
                               .as<Map>()
                               .at("sha256")
                               .as<std::string>();
  ASSERT_TRUE(std::filesystem::remove(state_.path() + "/blobs/shared/" + hash));
  EXPECT_THAT(experiment.export_to(path("export")),
              ElementsAre(HasSubstr("has lost a snapshot of the code")));
}

TEST_F(Batch, AFileThatTrialsWriteIsNoChangeButOneThatTheUserEditsIs) {
  const Spec spec = spec_with("{command: 'sh job.sh data tally', each: {n: '-'}, ship: false}");
  // The kernel stamps files by a coarse clock, which may still be behind the experiment's start or
  // end. So the job and the user each stamp their file with the exact time.
  write("job.sh", "cat $1 >> $2; touch -d @$(date +%s.%N) $2");
  write("data", "a");
  write("tally", "");
  std::ignore = run(spec, {.items = {{"n", {1}}}});

  EXPECT_THAT(run(spec, {.items = {{"n", {1, 2}}}}).notes(), IsEmpty());
  write("data", "b");
  std::filesystem::last_write_time(path("data"), std::filesystem::file_time_type::clock::now());
  EXPECT_THAT(run(spec, {.items = {{"n", {1, 2}}}}).notes(),
              ElementsAre(HasSubstr("data has changed")));
}

}  // namespace
}  // namespace tunemq

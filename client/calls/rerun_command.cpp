/// Writes the `tunemq try` command that `run`, `best`, `errors` and the dashboard show as "run it
/// again". It holds no parameter and no value of `env`, since `try` fetches those itself.

#include "client/session.hpp"
#include "io/files/files.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/command_line.hpp"

namespace tunemq {

std::string Experiment::rerun_command(const Spec& spec, const TrialRecord& trial) const {
  if (!spec.runs_on_agents() || (trial.schedule && trial.schedule->size() > 1)) return "";
  const ClientOptions& options = session_->options();
  std::vector<std::string> words{options.program, "try", "--name", name_};
  words.insert(words.end(), {"--trial", std::to_string(trial.trial)});
  if (options.state_folder) {
    words.insert(words.end(), {"--dir", io::absolute_path(*options.state_folder)});
  } else {
    words.insert(words.end(), {"--broker", join(session_->brokers(), ",")});
    if (options.key_file)
      words.insert(words.end(), {"--key", io::absolute_path(*options.key_file)});
  }
  return quote_words(words);
}

}  // namespace tunemq

/// The requests that clients send to the broker, and their replies. Every request may be sent again
/// after a lost reply: either repeating it changes nothing, or the broker recognises its `key`.
///
/// `experiment` is a name, or an id, which stays the same if the experiment is renamed. It may be
/// empty if the broker has exactly one.
#pragma once

#include <variant>

#include "commands.hpp"
#include "queries.hpp"

namespace tunemq::request {

using Any =
    std::variant<Hello, Submit, Update, Control, StopTrial, AddTrials, Ask, Tell, Drain, Import,
                 ListExperiments, ListAgents, GetStatus, GetSpec, GetTrials, GetErrors, GetFront,
                 GetImportances, GetStack, ReadEvents, ReadResults, GetLatencies, Suggest, GetSets,
                 GetInputFiles, GetDemand, ReadAudit, ListPrunable>;

}  // namespace tunemq::request

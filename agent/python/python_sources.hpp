/// The files of agent/python/, built into the program so that a trial needs nothing installed.
#pragma once

#include <string_view>

namespace tunemq::agent {

extern const std::string_view kSitecustomizeSource;
extern const std::string_view kForkServerSource;

}  // namespace tunemq::agent

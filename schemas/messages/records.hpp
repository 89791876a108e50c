/// What users read back: trials, errors, experiments and agents.
#pragma once

#include "experiment_records.hpp"
#include "fleet_records.hpp"
#include "trial_records.hpp"

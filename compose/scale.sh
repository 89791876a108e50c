#!/usr/bin/env bash
# Starts agents until N of them run, and removes the containers of those that have exited.
# Usage: tunemq autoscale --max 8 -- compose/scale.sh {agents}
#
# It stops none: compose would choose the newest, busy or not, so autoscale drains the spare ones.
# COMPOSE replaces the words `docker compose`. Compose reads further files from COMPOSE_FILE.
set -euo pipefail
cd "$(dirname "$0")"

wanted=${1:?"how many agents? Usage: $0 N"}
compose() { eval "${COMPOSE:-docker compose}" '"$@"'; }

compose rm --force agent >/dev/null
running=$(compose ps --quiet agent | wc -l)
if ((running < wanted)); then
  compose up --detach --no-deps --no-recreate --scale "agent=$wanted" agent
fi

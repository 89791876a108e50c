#!/bin/sh
# Makes the keys at the first start, hands the agents and the dashboard theirs, and becomes the
# broker. No other service mounts /keys, which holds the broker's, the admin's and the users' keys.
set -eu

# Makes a key with this role, and copies it to the volume /ROLE-key.
hand_out() {
  tunemq keygen /keys --client "$1" --role "$1" >/dev/null
  if ! cmp --silent "/keys/$1.key" "/$1-key/$1.key"; then
    draft=$(mktemp "/$1-key/.XXXXXX")
    cp "/keys/$1.key" "$draft"
    mv "$draft" "/$1-key/$1.key"
  fi
}

tunemq keygen /keys >/dev/null
hand_out agent
hand_out reader
exec tunemq broker --keys /keys ${TUNEMQ_FEED_PORT:+--publish tcp://0.0.0.0:7702} "$@"

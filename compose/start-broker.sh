#!/bin/sh
# Makes the keys at the first start, hands the client's key to the agents' volume, and becomes the
# broker. Agents never mount the volume that holds the broker's own key.
set -eu

tunemq keygen /keys >/dev/null
if ! cmp --silent /keys/client.key /client-key/client.key; then
  draft=$(mktemp /client-key/.XXXXXX)
  cp /keys/client.key "$draft"
  mv "$draft" /client-key/client.key
fi
exec tunemq broker --keys /keys "$@"

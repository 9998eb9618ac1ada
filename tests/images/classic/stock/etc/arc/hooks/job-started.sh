#!/bin/bash
# Runs what is in the folder that is named after this file, up to the first failure.
for entry in "${0%.sh}".d/*; do
  "$entry" || exit
done

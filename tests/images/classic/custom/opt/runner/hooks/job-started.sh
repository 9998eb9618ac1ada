#!/bin/sh
exec "${0%/hooks/*}/bin/update-status" Running "Run $GITHUB_RUN_ID from $GITHUB_REPOSITORY"

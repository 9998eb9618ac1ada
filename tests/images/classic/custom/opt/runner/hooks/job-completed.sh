#!/bin/sh
exec "${0%/hooks/*}/bin/update-status" Idle

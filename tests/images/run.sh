#!/bin/bash
cd /home/runner && exec paddock-sim runner "$@"

apiVersion: v2
name: stand-in-arc
description: What a takeover finds of ARC, with programs that only wait
version: 0.14.2

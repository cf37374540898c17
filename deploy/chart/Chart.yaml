apiVersion: v2
name: keystate
description: Learn a reward, and which states mattered, from preferences between trajectory segments.
version: 0.1.0
appVersion: 0.1.0
# The first with gRPC probes as a stable feature.
kubeVersion: ">=1.27.0-0"

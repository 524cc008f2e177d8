atari:
  extends: q/atari
  replay_window: 10  # older rollouts hold the next actions of an older policy

image:
  extends: q/image
  replay_window: 10  # older rollouts hold the next actions of an older policy

vector:
  extends: q/vector
  replay_window: 50  # older rollouts hold the next actions of an older policy

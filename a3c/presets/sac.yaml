atari:
  extends: a3c/base_atari
  steps: 500_000
  envs_per_thread: 4
  t_max: 8
  optimizer: adam
  clip_norm: 100
  memory_batch: 64
  memory_updates: 4
  target_every: 1000
  n_step: 3

image:
  extends: a3c/base_image
  steps: 500_000
  envs_per_thread: 4
  t_max: 8
  optimizer: adam
  clip_norm: 100
  memory_batch: 64
  memory_updates: 4
  target_every: 1000
  n_step: 3

vector:
  extends: a3c/base_vector
  steps: 500_000
  envs_per_thread: 8
  depth: 0
  shared_encoder: true
  hidden_size: 256
  t_max: 8
  optimizer: adam
  learning_rate: 7e-4
  clip_norm: 100
  memory_size: 500_000
  memory_start: 8000
  memory_batch: 128
  memory_updates: 64  # one for each step
  target_every: 128

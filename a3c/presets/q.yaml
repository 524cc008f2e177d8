atari:
  extends: a3c/base_atari
  steps: 3_000_000
  t_max: 5
  epsilon_final: 0.01
  epsilon_steps: 150_000
  target_every: 1000
  optimizer: adam
  clip_norm: 10

image:
  extends: a3c/base_image
  epsilon_final: 0.02
  epsilon_steps: 50_000
  target_every: 1000
  optimizer: adam
  clip_norm: 10

vector:
  extends: a3c/base_vector
  shared_encoder: true
  t_max: 5
  replay_window: 200
  epsilon_final: 0.02
  epsilon_steps: 20_000
  target_every: 500
  optimizer: adam
  clip_norm: 10

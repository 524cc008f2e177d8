atari:
  extends: a3c/base_atari
  shared_encoder: false
  entropy_beta: 0
  optimizer: adam
  gae_lambda: 0.95
  t_max: 32
  batch_steps: 1152
  value_epochs: 2

image:
  extends: a3c/base_image
  shared_encoder: false
  entropy_beta: 0
  optimizer: adam
  gae_lambda: 0.95
  t_max: 32
  batch_steps: 1024
  value_epochs: 2

vector:
  extends: a3c/base_vector
  shared_encoder: false
  entropy_beta: 0
  optimizer: adam
  gae_lambda: 0.95
  t_max: 64

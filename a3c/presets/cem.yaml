atari:
  extends: a3c/base_atari
  envs_per_thread: 1
  t_max: 1
  shared_encoder: true
  weight_variance: 0.01
  weight_noise: 0.001

image:
  extends: a3c/base_image
  envs_per_thread: 1
  t_max: 1
  shared_encoder: true
  hidden_size: 16
  weight_variance: 0.01
  weight_noise: 0.001

vector:
  extends: a3c/base_vector
  envs_per_thread: 1
  t_max: 1
  shared_encoder: true
  hidden_size: 8
  layer_norm: false

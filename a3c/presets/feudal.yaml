atari:
  extends: a3c/base_atari
  t_max: 29
  envs_per_thread: 6
  lstm_size: 64
  replay_window: 28

image:
  extends: a3c/base_image
  t_max: 29
  envs_per_thread: 8
  lstm_size: 64

vector:
  extends: a3c/base_vector
  t_max: 29
  shared_encoder: true
  xla: false  # it takes half a minute to compile

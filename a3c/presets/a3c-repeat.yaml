atari:
  extends: a3c/base_atari
  t_max: 20
  replay_window: 20

image:
  extends: a3c/base_image
  t_max: 20

vector:
  extends: a3c/base_vector
  t_max: 20

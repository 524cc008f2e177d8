atari:
  extends: a3c/base_atari
  lstm_sees_action: true

image:
  extends: a3c/base_image
  lstm_sees_action: true

vector:
  extends: a3c/base_vector
  lstm_sees_action: true

tabular:
  extends: a3c/tabular

continuous:
  extends: a3c/continuous

persistent_noise:
  extends: a3c/persistent_noise

# Espeholt et al. 2018, arXiv:1802.01561, with the shallow network.
paper:
  extends: a3c/paper
  steps: 50_000_000
  envs_per_thread: 2
  lstm_sees_action: true
  t_max: 20
  batch_size: 32
  queue_size: 128
  learning_rate: 6e-4
  clip_each_tensor: false
  rmsprop_epsilon: 0.01

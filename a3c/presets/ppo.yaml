atari:
  extends: a3c/base_atari
  t_max: 32
  epochs: 2
  minibatches: 3
  gamma: 0.99
  entropy_beta: 0.01
  optimizer: adam

image:
  extends: a3c/base_image
  t_max: 16
  epochs: 2
  minibatches: 2
  entropy_beta: 0.01
  optimizer: adam

vector:
  extends: a3c/base_vector
  t_max: 64
  epochs: 4
  minibatches: 4
  gamma: 0.995
  gae_lambda: 0.95
  optimizer: adam

continuous:
  activation: tanh
  deviation: 0.5
  gamma: 0.993  # with less, a body learns to lunge and fall; with more, it learns to run more slowly
  epochs: 8
  entropy_beta: 0
  learning_rate: 5e-4
  bound_weight: 0.1
  narrowing: 0.05

atari:
  extends: a3c/base_atari
  memory_start: 5000
  memory_batch: 32
  replays: 2

image:
  extends: a3c/base_image
  memory_batch: 64

vector:
  extends: a3c/base_vector
  memory_batch: 128

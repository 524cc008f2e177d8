atari:
  extends: q/atari
  t_max: 10
  dueling: true

image:
  extends: q/image
  dueling: true

vector:
  extends: q/vector
  t_max: 8
  replay_window: 32
  dueling: true

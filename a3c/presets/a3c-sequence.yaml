atari:
  extends: a3c-repeat/atari
  longest_decision: 4

image:
  extends: a3c-repeat/image
  longest_decision: 4

vector:
  extends: a3c-repeat/vector
  longest_decision: 4

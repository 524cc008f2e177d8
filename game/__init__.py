"""What is played: environments, their spaces and their scores. Never imports TensorFlow."""

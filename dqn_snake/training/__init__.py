"""What goes on around the training loop: settings, files, logs and the choice of a model."""

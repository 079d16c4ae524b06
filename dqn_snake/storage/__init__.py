"""What is kept on disk: models, their formats, and the curves of runs."""

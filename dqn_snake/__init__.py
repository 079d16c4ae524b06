"""What supports the scripts and classes at the top of the project."""

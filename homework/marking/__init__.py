"""The checks. They compare your parts with those of the project, and you need not read them."""

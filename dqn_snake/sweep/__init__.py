"""Many runs at once, and comparing runs."""

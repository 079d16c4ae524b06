"""The additions to plain DQN, one to a file. They know nothing of Snake."""

"""The parts that an agent is handed, by subject. They know nothing of Snake."""

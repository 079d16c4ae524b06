"""Part 2: find the bug. README.md lists the six suspects and says how to gather the evidence."""

# Your name decides which bugs are planted in your four agents. Fill it in first, and keep it.
STUDENT = ""

# Name the bug of each agent.
DIAGNOSIS = {
    "A": "",
    "B": "",
    "C": "",
    "D": "",
}

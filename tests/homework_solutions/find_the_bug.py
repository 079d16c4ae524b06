"""A solution to part 2 of the homework: how to tell each bug from the tiny worlds."""


def diagnose(q):
    """`q[world][room][door]` is what one agent has learned."""
    if q["one move"][0][1] == 0:
        return "no-exploration"  # it never tried the right door
    if q["one move"][0][0] > 1.5:
        return "no-done"  # Q = 1 + 0.5 Q, as if the game went on
    if q["two doors"][0][1] - q["two doors"][0][0] < 0.5:
        return "broadcast"  # both doors are pulled to the mean of all targets
    if q["treadmill"][0][0] > 4:
        return "no-discount"  # Q = 1 + Q has no solution, so it grows and grows
    if q["treadmill"][0][0] < 1.5:
        return "stale-target"  # every next state keeps its first value, which is 0
    if q["corridor"][0][0] < 0.25:
        return "same-state"  # room 0 seems to lead to itself: Q = 0 + 0.5 Q
    return None

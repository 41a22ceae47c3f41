# The default. Every other preset starts from this one. Durations are in seconds.
format: 1

budget: 0.25
floor: 3600
# A tight budget lengthens the floor, and the keep-alive with it, but no further than this.
longest_floor: 21600
time_zone: UTC

tolerance:
  fleet: 0.1

storage:
  deadband: 1.0 # in tolerances
  keep_alive: 3600

watch:
  # Also keep each series within the tolerance's share of its own level, if that is less.
  own_level: true
  # For tiers with no window. It is storage.keep_alive unless set.
  # steady_keep_alive: 86400

change_points:
  search: exact
  cost: l2
  penalty: 0.05 # in squared tolerances
  window: 4 # in samples, for the window search

tiers:
  method: similarity
  most: 32
  slot: 900
  alphabet: 8

sampler:
  short_memory: 900
  long_memory: 14400
  drift_memory: 172800
  fit_weights: true

# The default. Every other preset starts from this one. Durations are in seconds.
format: 1

budget: 0.25
floor: 3600
# The floor is for --skip-polls. A tight budget lengthens it, but no further than this.
longest_floor: 21600
time_zone: UTC

tolerance:
  fleet: 0.1

storage:
  deadband: 1.0 # in tolerances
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
  fit_weights: true

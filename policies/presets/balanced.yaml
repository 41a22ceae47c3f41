# The default. Every other preset starts from this one. Durations are in seconds.
format: 1

budget: 0.25
floor: 3600
time_zone: UTC

tolerance:
  fleet: 0.1

storage:
  deadband: 1.0 # in tolerances
  keep_alive: 3600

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
  drift_memory: 43200

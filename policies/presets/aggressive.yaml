# Fewer polls, and a point only every six hours from a series that is stored on change.
format: 1

budget: 0.16
floor: 21600

storage:
  keep_alive: 21600

watch:
  steady_keep_alive: 86400

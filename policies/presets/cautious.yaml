# Judges each series by its own level, so that small series count as much as large ones.
format: 1

budget: 0.48

tolerance:
  own: 0.1

storage:
  deadband: 0.5

# Fewer polls between default intervals, and with --skip-polls a floor of six hours.
format: 1
budget: 0.16
floor: 21600

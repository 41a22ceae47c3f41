format: 1
budget: 0.3
floor: 1800
longest_floor: 7200
time_zone: Europe/Amsterdam
tolerance: {fleet: 0.15}
storage: {deadband: 0.5, keep_alive: 7200}
change_points: {search: exact, cost: l2, penalty: 0.1, window: 6}
tiers: {method: similarity, most: 8, slot: 1800, alphabet: 6}
sampler: {short_memory: 600, long_memory: 7200, drift_memory: 86400, fit_weights: true}

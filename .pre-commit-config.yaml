# The quick half of `make lint`, run from your own environment at the versions in constraints.txt.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        files: ^(analytics|ceilometer_tiered|gnocchi_tiered)/.*\.py$
        pass_filenames: false
      - id: lint-imports
        name: import layers
        entry: lint-imports
        language: system
        files: ^(analytics|ceilometer_tiered|gnocchi_tiered)/.*\.py$
        pass_filenames: false

"""Running numeric work. Import the module that you need, as each has other dependencies."""

__all__ = ["arrays", "cluster", "jit", "parallel", "progress", "scratch"]

"""The Gnocchi add-on: stock's answers, from one write for each host and tick.

    api -> log -> compaction -> archive -> chunk

`driver` reads an archive and its logs together. docs/gnocchi.md describes the whole.
"""

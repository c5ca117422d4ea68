"""Races tenon against DuckDB and Polars. `scripts/bench` runs it."""

"""Parsers for cell values: numbers, dates and units."""
